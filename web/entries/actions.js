// A person's changes to entries. Each says what it did, and offers to take it back.

import { Selection } from '../components/selection.js'
import { copy, toast } from '../components/toasts.js'
import { get, postForFile } from '../lib/api.js'
import { saveFile } from '../lib/files.js'
import { ACTIVE, ARCHIVED, ON_DEMAND, PINNED } from '../lib/library.js'
import { change } from '../lib/resource.js'
import { param, route, setParams } from '../lib/route.js'
import { t } from './text.js'

export const selection = new Selection()

/** Keeps the selection and the details pane on an entry whose id has changed, or, given none, lets go of it. @param {string} from @param {string} to */
function follow(from, to) {
  if (selection.ids.delete(from) && to) selection.ids.add(to)
  if (route.view === 'entries' && param('open') === from) setParams({ open: to })
}

/** Names the snapshot, or the undo would take back whatever happened to the entry last. @param {string} id */
export async function undoAdding(id) {
  /** @type {{ events: { change: string, commit: string }[] }} */
  const { events } = await get('history/entry', { id })
  return change('undo', { ids: [id], stamp: events.find((event) => event.change === 'added')?.commit })
}

/** @param {Record<string, string>} cells */
export async function add(cells) {
  const { id, similar } = await change('entries', cells)
  const undo = () => undoAdding(id).then(() => follow(id, ''))
  toast(t(similar.length ? 'addedSimilar' : 'added', { id, similar: similar.join(', ') }), { undo })
}

/**
 * @param {string} targetId
 * @param {string} expectedRevision
 * @param {Record<string, string>} cells A blank one is emptied.
 * @param {'corrected' | 'pinned' | 'unpinned'} [outcome]
 */
export async function correct(targetId, expectedRevision, cells, outcome = 'corrected') {
  const clear = Object.keys(cells).filter((name) => !cells[name].trim())
  const { id } = await change('supersede', { ...cells, targetId, expectedRevision, clear })
  follow(targetId, id)
  toast(t(outcome, { id }), { undo: () => undoAdding(id).then(() => follow(id, targetId)) })
}

/** @param {string} id @param {string} revision @param {boolean} pinned */
export const setPinned = (id, revision, pinned) =>
  correct(id, revision, { 距离: pinned ? PINNED : ON_DEMAND }, pinned ? 'pinned' : 'unpinned')

/** @param {string[]} ids @param {boolean} archived @param {string} [expectedRevision] */
async function setStatus(ids, archived, expectedRevision) {
  /** @type {{ results: { id: string, ok: boolean, changed: boolean, error: string }[] }} */
  const { results } = await change('archive', {
    ids,
    status: archived ? ARCHIVED : ACTIVE,
    force: true,
    expectedRevision,
  })
  const refusals = results.filter((result) => !result.ok)
  reportRefusals(refusals.map((result) => result.error))
  return { changed: results.filter((result) => result.changed).map((result) => result.id), refusals }
}

/** @param {string[]} ids @param {boolean} archived @param {string} [expectedRevision] */
export async function setArchived(ids, archived, expectedRevision) {
  const { changed, refusals } = await setStatus(ids, archived, expectedRevision)
  // Only the status goes back, so an edit made since stays.
  const undo = changed.length ? () => setStatus(changed, !archived) : undefined
  if (undo || !refusals.length) toast(t(archived ? 'archived' : 'unarchived', { count: changed.length }), { undo })
}

/** @param {string[]} reasons */
export function reportRefusals(reasons) {
  if (reasons.length) toast(t('someRefused', { count: reasons.length, why: reasons[0] }), { failed: true })
}

/** @param {string[]} ids @param {string} [expectedRevision] */
export async function remove(ids, expectedRevision) {
  await change('delete', { ids, expectedRevision })
  for (const id of ids) follow(id, '')
  toast(t('deleted', { count: ids.length }), { undo: () => change('undo', { ids }) })
}

/** @param {string[]} ids */
export const copyMarkdown = async (ids) => copy(await (await postForFile('export', { ids, format: 'markdown' })).text())

/** @param {{ ids?: string[], cond?: string }} which */
export const exportCsv = async (which) => saveFile(await postForFile('export', { ...which, format: 'csv' }))
