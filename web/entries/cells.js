import { excerpt, highlight } from '../components/highlight.js'
import { icon } from '../components/icon.js'
import { badge } from '../components/states.js'
import { h } from '../lib/dom.js'
import { splitList } from '../lib/format.js'
import { PINNED, UNIVERSAL, valueLabel } from '../lib/library.js'
import { linkBack } from '../lib/route.js'

/** @import { Child } from '../lib/types.js' */

/** @type {Record<string, Record<string, string>>} */
const TONES = {
  稳定性: { 稳定: 'good', 观察: 'warning', 易变: 'danger' },
  状态: { 被取代: 'hollow', 已归档: 'hollow' },
}

/** One cell, the same in the table, on a card and in the details. @param {string} name @param {string} value @param {RegExp | null} [pattern] @returns {Child} */
export function cell(name, value, pattern = null) {
  if (!value) return null
  const label = valueLabel(name, value)
  if (TONES[name]?.[value]) return h('span.state', h('span.dot', { class: TONES[name][value] }), label)
  if (name === '距离' && value === PINNED) return h('span.state.pinned', icon('pin'), label)
  if (name === '关键词')
    return h(
      'span.tags',
      splitList(value).map((word) => badge(highlight(word, pattern))),
    )
  if (name === '项目' && value !== UNIVERSAL) return h('span.project', highlight(value, pattern))
  return label === value && pattern ? excerpt(value, pattern, 200) : label
}

/** @param {string} id */
export const entryLink = (id) => h('a.id', { href: linkBack('entries', { open: id }) }, id)

/** A sentence from the daemon, with its commands as code and its entries as links. @param {string} text */
export const sentence = (text) =>
  text.split(/(`[^`]+`|\bM-\d{8}-\d+(?:-[a-z0-9]+)?)/).map((part, at) => {
    if (at % 2 === 0) return part
    return part.startsWith('`') ? h('code', part.slice(1, -1)) : entryLink(part)
  })
