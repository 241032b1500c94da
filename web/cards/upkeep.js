// Clearing forgotten cards and importing legacy ones. Each step is shown first, and confirmed.

import { toastWithUndo } from '../backup/restore.js'
import { button, field, pathInput } from '../components/controls.js'
import { confirm, openDialog } from '../components/dialog.js'
import { Selection } from '../components/selection.js'
import { figures, notice } from '../components/states.js'
import { toast } from '../components/toasts.js'
import { get, post } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { day } from '../lib/format.js'
import { change } from '../lib/resource.js'
import { Task } from '../lib/task.js'
import { common } from '../lib/text.js'
import { t } from './text.js'

/** @import { Card } from '../lib/types.js' */
/** @typedef {{ name: string, error: string }[]} Failures */
/** @typedef {{ found: boolean, notes: string, unreadable: Failures, totals: Record<string, number> }} LegacyPlan */

/** @param {Failures} failures */
const listed = (failures) => failures.map(({ name, error }) => `${name}: ${error}`).join('\n')

/** @param {string} project */
export async function clearForgotten(project) {
  /** @type {{ forgotten: Card[] }} */
  const { forgotten } = await get('cards/forgotten', { project })
  if (!forgotten.length) return toast(t('noForgotten'))
  const chosen = new Selection()
  const task = new Task()
  chosen.ids = new Set(forgotten.map((card) => card.name))
  const row = (/** @type {Card} */ card) =>
    h(
      'label.pick',
      chosen.box(card.name),
      h('span.clip.grow', card.name, ' ', h('span.muted', card.description)),
      h('span.hint', day(card.updated)),
    )
  const close = openDialog(() => ({
    title: t('forgottenTitle'),
    task,
    body: [h('p.muted', t('forgottenText')), h('div.box', forgotten.map(row))],
    actions: button(t('deleteCount', { count: chosen.ids.size }), null, {
      class: 'destructive',
      busy: task.busy,
      disabled: !chosen.ids.size,
    }),
    submit: () =>
      chosen.ids.size > 0 &&
      task.run(async () => {
        const before = await post('history')
        const { removed, failed } = await change('cards/purge', { project, names: [...chosen.ids] })
        close()
        await toastWithUndo(t('deleted', { count: removed.length }), before.commit)
        if (failed.length) toast(listed(failed), { failed: true })
      }),
  }))
}

export function importLegacy() {
  const draft = { workspace: '' }
  const task = new Task()
  /** @type {{ workspace: string, plan: LegacyPlan } | undefined} */
  let previewed
  const plan = () => (previewed?.workspace === draft.workspace ? previewed.plan : undefined)

  async function submit() {
    const { workspace } = draft
    if (!plan()?.found) {
      previewed = { workspace, plan: await get('cards/legacy/preview', { workspace }) }
      return
    }
    const { imported, skipped, failed } = await change('cards/legacy/import', { workspace })
    close()
    toast(t('imported', { imported: imported.length, skipped: skipped.length + failed.length }))
    await offerToRemove(workspace)
  }

  const close = openDialog(() => {
    const shown = plan()
    return {
      title: t('legacyTitle'),
      task,
      body: [field(t('workspace'), pathInput(draft, 'workspace'), t('workspaceHint')), shown && legacyPlan(shown)],
      actions: button(shown?.found ? t('import') : common('preview'), null, { class: 'primary', busy: task.busy }),
      submit: () => task.run(submit),
    }
  })
}

/** @param {LegacyPlan} plan */
function legacyPlan({ found, notes, totals, unreadable }) {
  if (!found) return notice('info', t('noLegacy', { folder: notes }))
  return [
    figures([
      [t('create'), totals.create],
      [t('taken'), totals.conflict],
      [t('assets'), totals.assets],
      [t('unreadable'), totals.unreadable],
    ]),
    unreadable.length > 0 && notice('warning', listed(unreadable)),
  ]
}

/** @param {string} workspace */
async function offerToRemove(workspace) {
  const { removable, summary } = await post('cards/legacy/remove', { workspace })
  if (!removable.length) return
  confirm({
    title: t('removeOldTitle'),
    body: () => h('p', summary),
    label: t('removeOld'),
    danger: true,
    action: async () => toast((await change('cards/legacy/remove', { workspace, confirm: true })).summary),
  })
}
