import * as entries from '../entries/view.js'
import { connection } from '../lib/connection.js'
import { redraw } from '../lib/dom.js'
import { route } from '../lib/route.js'

/** @import { IconName } from '../components/icon.js' */
/** @typedef {{ view: () => import('../lib/types.js').Child, onEscape?: () => unknown }} View */

/** @satisfies {Record<string, { icon: IconName, load: () => Promise<View> }>} */
export const VIEWS = {
  entries: { icon: 'list', load: async () => entries },
  cards: { icon: 'cards', load: () => import('../cards/view.js') },
  review: { icon: 'inbox', load: () => import('../review/view.js') },
  history: { icon: 'history', load: () => import('../history/view.js') },
  agent: { icon: 'eye', load: () => import('../agent/view.js') },
  dictionary: { icon: 'book', load: () => import('../dictionary/view.js') },
  settings: { icon: 'settings', load: () => import('../settings/view.js') },
}

/** @typedef {keyof typeof VIEWS} ViewName */

export const viewName = () => /** @type {ViewName} */ (Object.hasOwn(VIEWS, route.view) ? route.view : 'entries')

/** @type {Map<ViewName, View | undefined>} */
const loaded = new Map([['entries', entries]])

/** Undefined while its code is on the way. A browser never retries a module, so none is asked of an absent daemon. */
export function currentView() {
  const name = viewName()
  if (!loaded.has(name) && connection.state !== 'away') load(name)
  return loaded.get(name)
}

/** @param {ViewName} name */
async function load(name) {
  loaded.set(name, undefined)
  loaded.set(name, await VIEWS[name].load())
  redraw()
}
