import { bound, button, field, segmented, select, toggle } from '../components/controls.js'
import { openDialog } from '../components/dialog.js'
import { loadedExactly, notice } from '../components/states.js'
import { toast } from '../components/toasts.js'
import { get, post, refused } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { splitList } from '../lib/format.js'
import { change, resource } from '../lib/resource.js'
import { setParams } from '../lib/route.js'
import { Task } from '../lib/task.js'
import { common } from '../lib/text.js'
import { markdown } from './markdown.js'
import { t } from './text.js'

/** @import { CardDetails } from '../lib/types.js' */

const STATUSES = /** @type {const} */ (['verified', 'draft', 'stale'])

const rendered = resource(
  [],
  async (/** @type {string} */ body) => /** @type {string} */ ((await post('cards/render', { body })).html),
)

/** @param {string} project @param {CardDetails} [original] */
const draftOf = (project, original) => ({
  project,
  name: original?.card.name ?? '',
  description: original?.card.description ?? '',
  whenToUse: original?.card.whenToUse ?? '',
  triggers: original?.card.triggers.join(', ') ?? '',
  tags: original?.card.tags.join(', ') ?? '',
  status: original?.card.status ?? 'verified',
  published: original?.card.published ?? false,
  body: original?.body ?? '',
})

/** @param {string} project @param {CardDetails} [original] */
export function openCardEditor(project, original) {
  const start = draftOf(project, original)
  const draft = { ...start }
  const task = new Task()
  const names = /** @type {(keyof typeof draft)[]} */ (Object.keys(draft))
  const edited = () => names.filter((name) => draft[name] !== start[name])
  let target = original
  let overtaken = false
  let tab = 'write'

  async function submit() {
    const values = { ...draft, triggers: splitList(draft.triggers), tags: splitList(draft.tags) }
    // Only what was edited is sent, so that another's change to the rest stays.
    const given = Object.fromEntries((target ? edited() : names).map((name) => [name, values[name]]))
    const place = { project: draft.project, name: draft.name }
    try {
      const { card } = await change('cards/save', {
        ...given,
        ...place,
        mode: target ? 'update' : 'create',
        expectedRevision: target?.card.revision,
      })
      close()
      setParams({ project: card.project, open: card.name })
      toast(t('saved', { name: card.name }))
    } catch (error) {
      if (!target || !refused(error, 'revision-conflict', 'NOT_FOUND')) throw error
      target = error.code === 'NOT_FOUND' ? undefined : await get('cards/card', place)
      overtaken = true
    }
  }

  const showTab = (/** @type {string} */ chosen) => {
    tab = chosen
  }
  const close = openDialog(() => ({
    title: original ? t('editTitle', { name: original.card.name }) : t('add'),
    wide: true,
    task,
    unsaved: edited().length > 0,
    body: [
      overtaken && notice('warning', t(target ? 'conflict' : 'gone')),
      overtaken && target && h('details.fold', h('summary', t('theirs')), markdown(target.html)),
      facts(draft, !original),
      h(
        'div.row',
        h('span.field-name.grow', t('body')),
        segmented(
          t('body'),
          [
            { value: 'write', label: t('write') },
            { value: 'preview', label: t('preview') },
          ],
          tab,
          showTab,
        ),
      ),
      tab === 'write'
        ? h('textarea.mono', { ...bound(draft, 'body'), rows: 12, required: true, 'aria-label': t('body') })
        : h('div.box', h('div.box-body', loadedExactly(rendered(draft.body), markdown))),
      h(
        'div',
        toggle(t('publish'), draft.published, () => Object.assign(draft, { published: !draft.published })),
        h('p.hint', t('publishHint')),
      ),
    ],
    actions: button(overtaken ? t('saveMine') : common('save'), null, {
      class: 'primary',
      busy: task.busy,
      disabled: !edited().length,
    }),
    submit: () => edited().length > 0 && task.run(submit),
  }))
}

/** @param {ReturnType<typeof draftOf>} draft @param {boolean} isNew */
function facts(draft, isNew) {
  /** @param {'name' | 'project' | 'description' | 'whenToUse' | 'triggers' | 'tags'} name @param {object} [props] */
  const line = (name, props) => field(t(name), h('input', { ...bound(draft, name), ...props }))
  return [
    isNew &&
      h(
        'div.form-grid',
        line('name', { required: true, autofocus: true, placeholder: t('nameHint') }),
        line('project'),
      ),
    line('description', { required: true, autofocus: !isNew }),
    line('whenToUse'),
    h(
      'div.form-grid.narrow',
      line('triggers', { placeholder: t('commas') }),
      line('tags', { placeholder: t('commas') }),
      field(
        t('status'),
        select(
          STATUSES.map((value) => [value, t(value)]),
          bound(draft, 'status'),
        ),
      ),
    ),
  ]
}
