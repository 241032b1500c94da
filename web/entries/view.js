import { button } from '../components/controls.js'
import { empty, loaded, loadMore } from '../components/states.js'
import { get } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { dictionary, status } from '../lib/library.js'
import { pagedResource } from '../lib/resource.js'
import { param, setParams } from '../lib/route.js'
import { common } from '../lib/text.js'
import { copyMarkdown, exportCsv, remove, selection, setArchived } from './actions.js'
import { closeDetails, detailsPane } from './details.js'
import { table, tiles } from './list.js'
import { clearFilters, condition, isNarrowed, sort } from './query.js'
import { t } from './text.js'
import { layout, pageSize, toolbar } from './toolbar.js'
import { welcome } from './welcome.js'

/** @import { Entry } from '../lib/types.js' */

// A row that becomes damaged leaves the list, and only an alert says so.
const entries = pagedResource(
  ['library', 'alerts'],
  async (/** @type {Record<string, string>} */ query, offset, limit) => {
    const { hits, total } = await get('entries', { ...query, offset, limit })
    return { items: /** @type {Entry[]} */ (hits), total, key: JSON.stringify(query) }
  },
)

export function view() {
  const list = entries({ q: param('q').trim(), cond: condition(), sort: sort() }, pageSize())
  // Without the dictionary the first rows would be drawn with other headings.
  const page = dictionary().current ? list : { ...list, data: undefined }
  if (list.data?.total === 0 && status().data?.total === 0 && !isNarrowed()) return h('div.scroll', welcome())
  /** @param {{ items: Entry[] }} found */
  const rows = ({ items }) =>
    items.length ? [(layout() === 'tiles' ? tiles : table)(items, selection), loadMore(list)] : noMatch()
  return h(
    'div.beside',
    { class: param('open') && 'has-details' },
    h(
      'div.column',
      toolbar(list.data?.total),
      // Another query starts at the top; a refresh of the same one stays where it is.
      h('div.scroll', { key: list.data?.key, 'aria-busy': !list.current }, loaded(page, rows)),
      selection.bar(batchActions),
    ),
    param('open') && detailsPane(param('open')),
  )
}

export const onEscape = () => (param('open') ? closeDetails() : clearFilters())

const noMatch = () =>
  empty(
    'search',
    t('noMatch'),
    t('noMatchText'),
    h(
      'div.row',
      isNarrowed() && button(t('clearAll'), clearFilters),
      !param('archived') && button(t('archivedToo'), () => setParams({ archived: '1' })),
    ),
  )

/** @param {string[]} ids */
function batchActions(ids) {
  /** @param {() => Promise<unknown>} action */
  const once = (action) => () => action().then(() => selection.ids.clear())
  return [
    button(t('copyMarkdown'), () => copyMarkdown(ids), { icon: 'copy', class: 'quiet compact' }),
    button(t('exportCsv'), () => exportCsv({ ids }), { icon: 'download', class: 'quiet compact' }),
    button(
      t('archive'),
      once(() => setArchived(ids, true)),
      { icon: 'archive', class: 'quiet compact' },
    ),
    condition().includes('状态') &&
      button(
        t('unarchive'),
        once(() => setArchived(ids, false)),
        { icon: 'restore', class: 'quiet compact' },
      ),
    button(
      common('delete'),
      once(() => remove(ids)),
      { icon: 'trash', class: 'quiet compact danger' },
    ),
  ]
}
