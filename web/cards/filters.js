import { button } from '../components/controls.js'
import { menu } from '../components/menu.js'
import { h } from '../lib/dom.js'
import { shortDay } from '../lib/format.js'
import { param, setParams } from '../lib/route.js'
import { t } from './text.js'

/** @import { CardListing } from '../lib/types.js' */

export const TIERS = /** @type {const} */ (['recent', 'past', 'old', 'ancient', 'forgotten'])
const MOST_DAYS = 120

export const showAll = () => setParams({ q: '', tiers: 'all', from: '', to: '' })

/** @param {CardListing} listing */
export function filters(listing) {
  /** @param {'from' | 'to'} name @param {string} bound */
  const date = (name, bound) => {
    // A year passes through 0002 and 0020 while it is typed.
    const onchange = (/** @type {any} */ { target }) =>
      !target.value.startsWith('0') && setParams({ [name]: target.value })
    return h('input.grow', {
      type: 'date',
      'aria-label': t(name),
      title: t(name),
      value: param(name) || bound,
      onchange,
    })
  }
  return [
    h('div.row.dates', tierMenu(listing), date('from', listing.dateBounds.min), date('to', listing.dateBounds.max)),
    h(
      'div.day-strip',
      { role: 'group', 'aria-label': t('days') },
      listing.days.slice(-MOST_DAYS).toReversed().map(dayChip),
    ),
  ]
}

/** @param {CardListing} listing */
function tierMenu({ defaultTiers, tierCounts, all }) {
  const usual = defaultTiers.map((tier) => t(tier)).join(', ')
  const choices = [
    { value: '', label: t('defaultTiers', { tiers: usual }) },
    { value: 'all', label: t('all'), count: all },
    ...TIERS.map((value) => ({ value, label: t(value), count: tierCounts[value] ?? 0 })),
  ]
  // Dates alone look in every tier.
  const chosen = param('tiers') || (param('from') || param('to') ? 'all' : '')
  const items = () =>
    choices.map((choice) => ({
      ...choice,
      chosen: choice.value === chosen,
      action: () => setParams({ tiers: choice.value, from: '', to: '' }),
    }))
  return menu(t('tiers'), (chosen && choices.find(({ value }) => value === chosen)?.label) || usual, items, {
    class: 'facet active',
    title: t('tiers'),
  })
}

/** @param {{ date: string, count: number }} day */
function dayChip({ date, count }) {
  const pressed = param('from') === date && param('to') === date
  const only = pressed ? '' : date
  return button([shortDay(date), h('span.count', count)], () => setParams({ from: only, to: only, tiers: '' }), {
    key: date,
    class: 'chip',
    title: date,
    'aria-pressed': pressed,
  })
}
