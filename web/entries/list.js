import { iconButton } from '../components/controls.js'
import { excerpt, matcher } from '../components/highlight.js'
import { isChinese } from '../lib/appearance.js'
import { h } from '../lib/dom.js'
import { dictionary, fieldLabel, fieldOf, overview, PINNED } from '../lib/library.js'
import { linkHere, param, setParams } from '../lib/route.js'
import { recall } from '../lib/storage.js'
import { common } from '../lib/text.js'
import { copyMarkdown } from './actions.js'
import { cell } from './cells.js'
import { isLive } from './query.js'
import { t } from './text.js'

/** @import { Selection } from '../components/selection.js' */
/** @import { Entry } from '../lib/types.js' */

const DEFAULT_COLUMNS = ['id', '内容', '时间', '稳定性', '成熟度', '距离', '角色', '项目', '状态', '关键词']
/** In pixels, for English and for Chinese. The content takes what is left. @type {Record<string, number[]>} */
const WIDTHS = {
  内容: [300, 300],
  时间: [92, 92],
  稳定性: [90, 66],
  成熟度: [76, 56],
  距离: [86, 60],
  角色: [84, 100],
  项目: [108, 116],
  状态: [96, 70],
  关键词: [164, 176],
}
const OTHER_WIDTH = 130
const TICK_WIDTH = 40
const ID_WIDTH_PER_CHARACTER = 8.5

/** The overview is the slowest call, so the dictionary's header stands in until it has answered. */
export const allColumns = () => overview().data?.header ?? dictionary().data?.storage.header ?? DEFAULT_COLUMNS

export function shownColumns() {
  const wanted = recall('columns', DEFAULT_COLUMNS)
  return allColumns().filter((column) => column === '内容' || wanted.includes(column))
}

/** @param {Entry} entry @param {Selection} selection */
function rowProps(entry, selection) {
  const states = [
    entry.id === param('open') && 'open',
    selection.ids.has(entry.id) && 'ticked',
    !isLive(entry) && 'retired',
  ]
  const onclick = (/** @type {any} */ event) => {
    if (!event.target.closest('a, button, label, input') && getSelection()?.isCollapsed) setParams({ open: entry.id })
  }
  return { key: entry.id, class: states.filter(Boolean).join(' '), onclick }
}

/** @param {Entry} entry @param {RegExp | null} pattern */
function contentLink(entry, pattern) {
  const props = {
    href: linkHere({ open: entry.id }),
    title: entry.内容.slice(0, 1000),
    'data-step': '',
    'aria-current': entry.id === param('open'),
  }
  return h('a.content', props, entry.内容 ? excerpt(entry.内容, pattern, 240) : entry.id)
}

/** @param {Entry[]} entries @param {Selection} selection */
export function table(entries, selection) {
  const columns = shownColumns()
  const names = columns.map(fieldOf)
  const pattern = matcher(param('q'))
  // With sync on, ids carry a machine's suffix.
  const idWidth = Math.min(Math.max(14, ...entries.map(({ id }) => id.length)), 22) * ID_WIDTH_PER_CHARACTER
  const widths = columns.map((column) => (column === 'id' ? idWidth : (WIDTHS[column]?.[+isChinese()] ?? OTHER_WIDTH)))
  /** @param {Entry} entry @param {string} name */
  const cellOf = (entry, name) => {
    if (name === '内容') return h('td', { key: name }, contentLink(entry, pattern))
    return h(
      'td.clip',
      { key: name, class: name === 'id' && 'id', title: entry[name] },
      cell(name, entry[name], pattern),
    )
  }
  const headings = columns.map((column, at) =>
    h(
      'th.clip',
      { key: column, scope: 'col', style: column === '内容' ? {} : { width: `${widths[at]}px` } },
      fieldLabel(column),
    ),
  )
  return h(
    'table.entries',
    { 'aria-label': t('list'), style: { 'min-width': `${widths.reduce((sum, width) => sum + width, TICK_WIDTH)}px` } },
    h('thead', h('tr', h('td.tick-cell', h('label', selection.allBox(entries.map((entry) => entry.id)))), headings)),
    h(
      'tbody',
      entries.map((entry) =>
        h(
          'tr',
          rowProps(entry, selection),
          h('td.tick-cell', h('label', selection.box(entry.id))),
          names.map((name) => cellOf(entry, name)),
        ),
      ),
    ),
  )
}

/** @param {Entry[]} entries @param {Selection} selection */
export function tiles(entries, selection) {
  const pattern = matcher(param('q'))
  /** @param {Entry} entry */
  const tile = (entry) => {
    const names = ['项目', '稳定性', entry.距离 === PINNED ? '距离' : '', isLive(entry) ? '' : '状态']
    return h(
      'li.tile',
      rowProps(entry, selection),
      h(
        'div.row',
        selection.box(entry.id),
        h('span.id.grow', entry.id),
        h('span.hint', entry.时间),
        iconButton('copy', `${common('copy')} ${entry.id}`, () => copyMarkdown([entry.id])),
      ),
      contentLink(entry, pattern),
      h(
        'div.tile-foot',
        names.map((name) => entry[name] && h('span', cell(name, entry[name], pattern))),
        cell('关键词', entry.关键词, pattern),
      ),
    )
  }
  return [
    h('label.tiles-head', selection.allBox(entries.map((entry) => entry.id)), common('selectAll')),
    h('ul.tiles', { 'aria-label': t('list') }, entries.map(tile)),
  ]
}
