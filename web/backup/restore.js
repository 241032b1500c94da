// Every way back shows what would change first.

import { button, field, pathInput } from '../components/controls.js'
import { confirm, openDialog } from '../components/dialog.js'
import { icon } from '../components/icon.js'
import { badge, loaded, notice } from '../components/states.js'
import { toast } from '../components/toasts.js'
import { changeList } from '../history/changes.js'
import { get, post } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { bytes, moment } from '../lib/format.js'
import { change } from '../lib/resource.js'
import { link } from '../lib/route.js'
import { Task } from '../lib/task.js'
import { common } from '../lib/text.js'
import { backupStatus } from './backups.js'
import { t } from './text.js'

/** @import { BackupCopy } from '../lib/types.js' */

const MOST_PREVIEWED = 100

export function openRestore() {
  const draft = { from: '' }
  const task = new Task()
  /** @param {Parameters<typeof previewRestore>} source */
  const choose = (...source) => task.run(() => previewRestore(...source).then(close))
  const close = openDialog(() => ({
    title: t('restoreTitle'),
    task,
    body: [
      loaded(backupStatus(), ({ recent = [] }) => [
        h('p.muted', t(recent.length ? 'restoreText' : 'noBackups')),
        recent.length > 0 &&
          h(
            'div.box',
            recent.map((each) => backupRow(each, () => choose({ stamp: each.stamp }, each.at))),
          ),
      ]),
      h('a.state.link', { href: link('history', {}), onclick: () => close() }, icon('history'), t('fromHistory')),
      h(
        'details.fold',
        h('summary', t('fromFolder')),
        field(t('path'), pathInput(draft, 'from', { required: false, autofocus: false }), t('fromFolderHint')),
        h('div', button(common('preview'), null, { busy: task.busy, disabled: !draft.from.trim() })),
      ),
    ],
    submit: () => choose(draft),
  }))
}

/** @param {BackupCopy} backup @param {() => unknown} onclick */
export const backupRow = (backup, onclick) =>
  h(
    'button.pick',
    { key: backup.stamp, type: 'button', onclick },
    icon('backup'),
    h('span.clip.grow', backup.at ? moment(backup.at) : backup.stamp, ' ', h('span.muted', backup.label)),
    !backup.complete && badge(t('incomplete'), 'warning'),
    h('span.hint', backup.count !== null && `${common('entries', { count: backup.count })} · `, bytes(backup.bytes)),
    icon('right'),
  )

/** @param {{ stamp?: string, from?: string }} source @param {string} [at] */
export async function previewRestore(source, at) {
  const plan = await post('restore', { ...source, dryRun: true, limit: MOST_PREVIEWED })
  confirm({
    title: t('restoreAll', { when: at ? moment(at) : plan.stamp }),
    wide: true,
    body: () => [
      h('p.muted', t('restoreAllText', { count: plan.entryCount }), ' ', plan.schema.note),
      changeList(plan),
      rest(plan),
    ],
    label: t('restoreNow'),
    action: async (headers) => {
      const { commit, backupNote } = await change('restore', source, headers)
      // Where nothing differed, the newest snapshot is some other change.
      const undo = commit && (plan.total || plan.counts.files) ? () => change('undo', { stamp: commit }) : undefined
      toast(t('restored'), { undo })
      if (backupNote) toast(backupNote, { failed: true })
    },
  })
}

/** @param {{ total: number, entries: unknown[] }} plan */
const rest = ({ total, entries }) =>
  total > entries.length && h('p.hint', t('andMore', { count: total - entries.length }))

/** @param {string} id @param {string} stamp */
export async function previewEntryRestore(id, stamp) {
  const plan = await post('restore', { id, stamp, dryRun: true })
  confirm({
    title: t('restoreOne', { id }),
    wide: true,
    body: () => [h('p.muted', t('restoreOneText')), plan.note && notice('info', plan.note), changeList(plan)],
    label: t('restoreNow'),
    action: async () => {
      const { changed } = await change('restore', { id, stamp })
      const [{ commit }] = (await get('history/entry', { id, limit: 1 })).events
      toast(t('restored'), { undo: changed ? () => change('undo', { ids: [id], stamp: commit }) : undefined })
    },
  })
}

/** @param {string} stamp */
export async function previewUndo(stamp) {
  const plan = await post('undo', { stamp, dryRun: true })
  confirm({
    title: t('takeBack'),
    wide: true,
    body: () => [
      h('p.muted', t('takeBackText')),
      plan.skipped.length > 0 && notice('info', t('skipped', { names: plan.skipped.join(', ') })),
      changeList(plan),
    ],
    label: t('takeBackNow'),
    action: () => change('undo', { stamp }).then(() => toast(common('undone'))),
  })
}

/**
 * Reports a change to many rows or files. Its snapshot may also hold an agent's write of the same moment, so the
 * undo is previewed.
 * @param {string} text
 * @param {string} before The snapshot from just before the change.
 */
export async function toastWithUndo(text, before) {
  /** @type {{ snapshots: { commit: string }[] }} */
  const { snapshots } = await get('history', { fresh: 'true' }).catch(() => ({ snapshots: [] }))
  const made = snapshots[snapshots.findIndex(({ commit }) => commit === before) - 1]
  toast(text, { undo: made && (() => previewUndo(made.commit)), asks: true })
}
