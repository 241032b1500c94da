import { bound, button, field, pathInput, toggle } from '../components/controls.js'
import { openDialog } from '../components/dialog.js'
import { icon } from '../components/icon.js'
import { notice } from '../components/states.js'
import { get, post, Refusal } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { base64Of, takeFiles } from '../lib/files.js'
import { number } from '../lib/format.js'
import { fieldLabel, valueLabel } from '../lib/library.js'
import { change, resource } from '../lib/resource.js'
import { Task } from '../lib/task.js'
import { common } from '../lib/text.js'
import { toastWithUndo } from './restore.js'
import { t } from './text.js'

/** @import { MergeItem, MergePlan } from '../lib/types.js' */

// Base64 adds a third, and the daemon takes 128 MiB.
const MOST_DROPPED = 90 * 2 ** 20
const MOST_UNFOLDED = 5

const found = resource(
  [],
  async () => /** @type {{ path: string, kindLabel: string, count: number }[]} */ ((await get('import/found')).found),
)

export function openMerge() {
  const draft = { path: '', project: '', applyAutoFill: false }
  const task = new Task()
  /** @type {{ source: object, plan: MergePlan } | undefined} */
  let planned

  /** @param {() => Promise<object> | object} read */
  const dryRun = (read) =>
    task.run(async (headers) => {
      // A path that the person typed needs no second confirmation, wherever it lies.
      const source = { ...(await read()), project: draft.project, confirmOutside: true }
      planned = { source, plan: await post('merge', source, headers) }
    })

  const apply = () =>
    task.run(async (headers) => {
      const { summary, preSnapshot } = await change(
        'merge',
        { ...planned?.source, apply: true, applyAutoFill: draft.applyAutoFill },
        headers,
      )
      close()
      await toastWithUndo(summary, preSnapshot)
    })

  const startOver = () => {
    planned = undefined
    task.error = undefined
  }

  const close = openDialog(() => ({
    title: t('mergeTitle'),
    task,
    body: planned ? report(planned.plan, draft) : sources(draft, dryRun),
    actions: [
      planned && button(t('other'), startOver),
      button(planned ? t('mergeNow') : common('preview'), null, {
        class: 'primary',
        busy: task.busy,
        disabled: planned && !hasEffect(planned.plan),
      }),
    ],
    submit: () => (planned ? hasEffect(planned.plan) && apply() : dryRun(() => ({ path: draft.path }))),
  }))
}

/** @param {Record<string, unknown>} draft @param {(read: () => Promise<object> | object) => unknown} dryRun */
function sources(draft, dryRun) {
  /** @param {File[]} files */
  const take = (files) => files.length && dryRun(() => encoded(files))
  const drop = { ondrop: (/** @type {DragEvent} */ event) => take([...(event.dataTransfer?.files ?? [])]) }
  const picker = { type: 'file', multiple: true, onchange: (/** @type {any} */ event) => take(takeFiles(event.target)) }
  const known = (found().data ?? []).map(({ path, kindLabel, count }) =>
    h(
      'button.pick',
      { key: path, type: 'button', onclick: () => dryRun(() => ({ path })) },
      h('span.clip.grow', kindLabel, ' ', h('span.muted.mono', path)),
      h('span.hint', t('notHere', { count })),
      icon('right'),
    ),
  )
  return [
    h('p.muted', t('mergeText')),
    h(
      'label.drop',
      drop,
      icon('file'),
      h('strong', t('drop')),
      h('span.link', t('chooseFile')),
      h('input.unseen', picker),
    ),
    field(t('orPath'), pathInput(draft, 'path')),
    field(t('project'), h('input', bound(draft, 'project'))),
    known.length > 0 && h('section', h('h3', t('found')), h('div.box', known)),
  ]
}

/** @param {File[]} files */
async function encoded(files) {
  if (files.reduce((sum, file) => sum + file.size, 0) > MOST_DROPPED) throw new Refusal('TOO_LARGE', t('tooLarge'))
  return { files: await Promise.all(files.map(async (file) => ({ name: file.name, base64: await base64Of(file) }))) }
}

/** @param {MergePlan} plan */
const hasEffect = (plan) => plan.changes || Object.keys(plan.settings).length > 0

/** @param {MergePlan} plan @returns {[name: Parameters<typeof t>[0], count: number, items: MergeItem[]][]} */
function listsOf(plan) {
  /** @param {string} outcome */
  const cards = (outcome) => plan.cardList.filter((card) => card.outcome === outcome)
  const workspaces = plan.workspaces.map(({ path, project }) => ({ name: valueLabel('项目', project), preview: path }))
  const { counts } = plan
  const settings = settingsIn(plan.settings)
  return [
    ['invalid', counts.invalid, plan.invalidList],
    ['secret', counts.secret, plan.secretList],
    ['new', counts.new, plan.newList],
    ['cards', counts.cards, cards('new')],
    ['cardsKept', counts.cardsKept, cards('kept')],
    ['settings', settings.length, settings],
    ['workspaces', workspaces.length, workspaces],
    ['idCollision', counts.idCollision, plan.renumberedList],
    [
      'duplicate',
      counts.duplicate + counts.cardsDuplicate - counts.cardsKept,
      [...plan.duplicateList, ...cards('duplicate')],
    ],
    ['tagDiff', counts.tagDiff, plan.tagDiffs],
    ['warning', counts.warning, plan.warningList],
  ]
}

/** @param {object} patch @returns {MergeItem[]} */
function settingsIn(patch, prefix = '') {
  return Object.entries(patch).flatMap(([key, value]) =>
    value?.constructor === Object
      ? settingsIn(value, `${prefix}${key}.`)
      : [{ name: prefix + key, preview: JSON.stringify(value) }],
  )
}

/** @param {MergePlan} plan @param {{ applyAutoFill: boolean }} draft */
function report(plan, draft) {
  const lists = listsOf(plan)
    .filter(([, count]) => count)
    .map(([name, count, items]) =>
      h(
        'details.fold.boxed',
        { key: name, open: name !== 'duplicate' && count <= MOST_UNFOLDED },
        h('summary', t(name), h('span.count', number(count))),
        h('ul.plain', items.map(item)),
        count > items.length && h('p.hint', t('andMore', { count: count - items.length })),
      ),
    )
  const suggestions = plan.autoFill.map((fill) =>
    t('suggestion', { field: fieldLabel(fill.字段), value: valueLabel(fill.字段, fill.建议值), count: fill.条数 }),
  )
  const flip = () => {
    draft.applyAutoFill = !draft.applyAutoFill
  }
  return [
    h('p.muted', h('code', plan.source), ` · ${plan.kindLabel}`),
    notice('info', [h('strong', t('dryRun')), ' ', plan.summary]),
    plan.passedOver?.map((remark) => h('p.hint', remark)),
    lists,
    suggestions.length > 0 &&
      h('div', toggle(t('fillBlanks'), draft.applyAutoFill, flip), h('p.hint', suggestions.join(' · '))),
  ]
}

/** @param {MergeItem} row */
function item({ id, name, preview, why, diffs = [] }) {
  const differences = diffs.map(
    ({ field: tag, local, incoming }) => `${fieldLabel(tag)}: ${valueLabel(tag, local)} ≠ ${valueLabel(tag, incoming)}`,
  )
  return h('li', h('span.id', id ?? name), ' ', preview, h('p.hint', [why, ...differences].filter(Boolean).join(' · ')))
}
