import { previewEntryRestore } from '../backup/restore.js'
import { button } from '../components/controls.js'
import { icon } from '../components/icon.js'
import { loaded, loadMore, notice } from '../components/states.js'
import { get } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { moment } from '../lib/format.js'
import { pagedResource } from '../lib/resource.js'
import { link, linkBack } from '../lib/route.js'
import { rowChange } from './changes.js'
import { t } from './text.js'

/** @import { RowChange, Snapshot } from '../lib/types.js' */

const lives = pagedResource(['history'], async (/** @type {string} */ id, offset, limit) => {
  const { events, total, supersededBy } = await get('history/entry', { id, offset, limit })
  return {
    items: /** @type {(Snapshot & RowChange)[]} */ (events),
    total,
    successors: /** @type {string[]} */ (supersededBy),
  }
})

/** @param {string} id */
export function lifeView(id) {
  const life = lives(id)
  return h(
    'div.scroll',
    h(
      'div.page',
      h('a.state.link', { href: linkBack('history', { entry: '' }) }, icon('back'), t('back')),
      h(
        'div.row.wrap',
        h('h2.page-title.grow', t('life', { id })),
        h('a.button', { href: linkBack('entries', { open: id }) }, t('openEntry')),
      ),
      loaded(life, ({ items, successors }) => [
        successors.length > 0 &&
          notice('info', [
            t('supersededBy'),
            successors.map((entry) => [' ', h('a.id', { href: link('history', { entry }) }, entry)]),
          ]),
        h('ol.chain', items.map(eventView)),
        loadMore(life),
      ]),
    ),
  )
}

/** @param {Snapshot & RowChange} event @param {number} position */
function eventView(event, position) {
  const { id, commit, change } = event
  const restore =
    change === 'removed'
      ? button(t('bringBack'), () => previewEntryRestore(id, `${commit}^`), { class: 'small' })
      : position > 0 && button(t('restoreVersion'), () => previewEntryRestore(id, commit), { class: 'small' })
  return h(
    'li.event',
    { key: commit, class: position === 0 && 'live' },
    h(
      'a.row',
      { href: link('history', { open: commit }) },
      h('strong.nowrap', moment(event.at)),
      h('span.muted.clip', event.label),
    ),
    rowChange(event, restore),
  )
}
