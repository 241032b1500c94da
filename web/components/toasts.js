import { Refusal, refused } from '../lib/api.js'
import { h, redraw } from '../lib/dom.js'
import { common } from '../lib/text.js'
import { button, iconButton } from './controls.js'
import { icon } from './icon.js'

/**
 * With `asks`, the undo only opens a preview, which reports its own outcome.
 * @typedef {{ id: number, text: string, undo?: () => Promise<unknown>, asks?: boolean, failed?: boolean }} Toast
 */

const MOST = 3
const SHORT_MS = 4000
const LONG_MS = 20_000

/** @type {Toast[]} */
let shown = []
let lastId = 0

/** @param {string} text @param {Omit<Toast, 'id' | 'text'>} [options] */
export function toast(text, options = {}) {
  const added = { ...options, id: ++lastId, text }
  shown = [...shown.filter((each) => each.undo || each.failed), added].slice(-MOST)
  setTimeout(() => remove(added), options.undo || options.failed ? LONG_MS : SHORT_MS)
  redraw()
}

/** @param {unknown} error */
export function showFailure(error) {
  if (!(error instanceof Refusal)) reportError(error)
  toast(error instanceof Error ? error.message : String(error), { failed: true })
}

/** @param {string} text */
export async function copy(text) {
  await navigator.clipboard.writeText(text)
  toast(common('copied'))
}

/** Takes back the latest change that still offers it. */
export const undoLatest = () => undo(shown.findLast((each) => each.undo))

/** @param {Toast | undefined} target */
async function undo(target) {
  if (!target?.undo) return
  remove(target)
  try {
    await target.undo()
  } catch (error) {
    if (refused(error, 'AWAY')) toast(target.text, target)
    throw error
  }
  if (!target.asks) toast(common('undone'))
}

/** @param {Toast} target */
function remove(target) {
  shown = shown.filter((each) => each !== target)
  redraw()
}

export const toasts = () =>
  h(
    'div.toasts',
    { role: 'status' },
    shown.map((each) =>
      h(
        'div.toast',
        { key: each.id, class: each.failed && 'failed' },
        icon(each.failed ? 'alert' : 'done'),
        h('span.grow', each.text),
        each.undo && button(common('undo'), () => undo(each), { class: 'small' }),
        iconButton('close', common('close'), () => remove(each)),
      ),
    ),
  )
