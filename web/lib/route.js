// The view and its filters live in the address, as `#/entries?q=port`, and are remembered for the next visit.

import { redraw } from './dom.js'
import { recall, remember } from './storage.js'

/** @typedef {Record<string, string | string[]>} Params A blank value removes the parameter. */

export const route = { view: '', params: new URLSearchParams() }

/** @param {string} name */
export const param = (name) => route.params.get(name) ?? ''

/** @param {string} view @param {Params} patch @param {URLSearchParams | string} [base] */
export function link(view, patch, base = '') {
  const params = new URLSearchParams(base)
  for (const [name, values] of Object.entries(patch)) {
    params.delete(name)
    for (const value of [values].flat()) if (value) params.append(name, value)
  }
  return `#/${view}${params.size ? `?${params}` : ''}`
}

/** To a view as it was left. @param {string} view @param {Params} [patch] */
export const linkBack = (view, patch = {}) => link(view, patch, recall(`params.${view}`, ''))

/** @param {Params} patch */
export const linkHere = (patch) => link(route.view, patch, route.params)

/** @param {Params} patch */
export function setParams(patch) {
  history.replaceState(null, '', linkHere(patch))
  readAddress()
}

export function readAddress() {
  if (!location.hash.startsWith('#/')) history.replaceState(null, '', linkBack(recall('view', 'entries')))
  const [, view, query] = location.hash.match(/^#\/([^?]*)\??(.*)/) ?? []
  route.view = view
  route.params = new URLSearchParams(query)
  const kept = new URLSearchParams(query)
  kept.delete('open')
  // The dictionary alone, as DSH's settings show it, is no place to come back to.
  if (!route.params.has('alone')) {
    remember('view', view)
    remember(`params.${view}`, String(kept))
  }
  redraw()
}
