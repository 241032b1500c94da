import { previewEntryRestore, previewRestore, previewUndo } from '../backup/restore.js'
import { backToList, button } from '../components/controls.js'
import { empty, loaded, loadMore } from '../components/states.js'
import { toast } from '../components/toasts.js'
import { get } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { clock, day, isoDay, moment, number } from '../lib/format.js'
import { change, pagedResource } from '../lib/resource.js'
import { link, linkHere, param, setParams } from '../lib/route.js'
import { common } from '../lib/text.js'
import { activityChart } from './activity.js'
import { changeList } from './changes.js'
import { lifeView } from './life.js'
import { t } from './text.js'

/** @import { Changes, RowChange, Snapshot } from '../lib/types.js' */

const timeline = pagedResource(['history'], async (/** @type {string} */ date, offset, limit) => {
  const { snapshots, total } = await get('history', { day: date, offset, limit })
  return { items: /** @type {Snapshot[]} */ (snapshots), total }
})

const changes = pagedResource([], async (/** @type {string} */ stamp, offset, limit) => {
  /** @type {Changes & { snapshot: Snapshot, first: boolean, total: number }} */
  const reply = await get('history/changes', { stamp, offset, limit })
  return { ...reply, items: reply.entries }
})

export function view() {
  if (param('entry')) return lifeView(param('entry'))
  const list = timeline(param('day'))
  const shown = param('open') || list.data?.items[0]?.commit
  const snapshotNow = () => change('history').then(() => toast(t('taken')))
  return h(
    'div.split',
    { class: param('open') && 'has-details' },
    h(
      'section.side',
      { 'aria-label': t('timeline') },
      h(
        'div.toolbar',
        h(
          'div.row',
          h('h2.grow', list.data && t('snapshots', { count: list.data.total })),
          param('day') && button(t('allDays'), () => setParams({ day: '' }), { class: 'quiet small' }),
          button(t('snapshotNow'), snapshotNow, { class: 'small' }),
        ),
        activityChart(),
      ),
      h(
        'div.scroll',
        loaded(list, ({ items }) =>
          items.length ? [rows(items, shown), loadMore(list)] : empty('history', t('none'), t('noneText')),
        ),
      ),
    ),
    h('section.detail', { key: shown, 'aria-label': t('snapshot') }, shown && snapshotView(shown)),
  )
}

export const onEscape = () => setParams(param('open') ? { open: '' } : { day: '', entry: '' })

/** @param {Snapshot} snapshot */
const dayOf = (snapshot) => isoDay(new Date(snapshot.at))

/** @param {Snapshot[]} snapshots @param {string | undefined} shown */
const rows = (snapshots, shown) =>
  snapshots.flatMap((snapshot, at) => [
    (at === 0 || dayOf(snapshots[at - 1]) !== dayOf(snapshot)) &&
      h('h3.group', { key: `day ${snapshot.commit}` }, day(dayOf(snapshot))),
    h(
      'a.item.snapshot',
      {
        key: snapshot.commit,
        href: linkHere({ open: snapshot.commit }),
        'aria-current': snapshot.commit === shown,
        'data-step': '',
      },
      h('time.hint', clock(snapshot.at)),
      h('span.two-lines.grow', snapshot.label),
      snapshot.rows && tally(snapshot.rows),
    ),
  ])

/** @param {NonNullable<Snapshot['rows']>} counts */
const tally = ({ added, changed, removed }) =>
  h(
    'span.tally',
    added > 0 && h('span.good', `+${number(added)}`),
    changed > 0 && h('span.accent', `~${number(changed)}`),
    removed > 0 && h('span.danger', `−${number(removed)}`),
  )

/** @param {string} commit */
function snapshotView(commit) {
  const reading = changes(commit)
  /** @param {RowChange} row */
  const rowActions = ({ id, change: kind }) => [
    kind !== 'added' &&
      button(t(kind === 'removed' ? 'bringBack' : 'restoreBefore'), () => previewEntryRestore(id, `${commit}^`), {
        class: 'quiet small',
      }),
    h('a.button.quiet.small', { href: link('history', { entry: id }) }, t('lifeOf')),
  ]
  const data = reading.data?.snapshot.commit.startsWith(commit) ? reading.data : undefined
  return h(
    'div.page',
    backToList(t('back')),
    loaded({ ...reading, data }, ({ snapshot, first, items, counts, files }) => [
      h(
        'div',
        h('h2.page-title', snapshot.label),
        h(
          'p.muted',
          `${moment(snapshot.at)} · ${common('entries', { count: snapshot.count })} · `,
          h('code', snapshot.commit.slice(0, 8)),
        ),
      ),
      h(
        'div.row.wrap',
        button(t('restoreAll'), () => previewRestore({ stamp: commit }, snapshot.at), { icon: 'restore' }),
        !first && button(t('takeBack'), () => previewUndo(commit)),
      ),
      changeList({ counts, files, entries: items }, rowActions),
      loadMore(reading),
    ]),
  )
}
