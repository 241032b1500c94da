// Local storage belongs to one origin, port included. A cookie would go to every port of this host.

const PREFIX = 'tagmemd.1.'

/** @template T @param {string} name @param {T} fallback @returns {T} */
export function recall(name, fallback) {
  const stored = localStorage.getItem(PREFIX + name)
  return stored === null ? fallback : JSON.parse(stored)
}

/** @param {string} name @param {unknown} value */
export function remember(name, value) {
  localStorage.setItem(PREFIX + name, JSON.stringify(value))
}
