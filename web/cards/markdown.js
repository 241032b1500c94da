// The daemon renders Markdown to a few plain tags. They are rebuilt here from a list, and never parsed as HTML.

import { h } from '../lib/dom.js'

/** @import { Child, Props } from '../lib/types.js' */

const PLAIN = new Set('p ul ol li blockquote pre code em strong s hr br table thead tbody tr th td a'.split(' '))
/** The card's name is the second level. @type {Record<string, string>} */
const HEADINGS = { h1: 'h3', h2: 'h3', h3: 'h4', h4: 'h5', h5: 'h6', h6: 'h6' }
/** @type {Record<string, string>} */
const ENTITIES = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#x27;': "'" }

/** @param {string} text */
const decoded = (text) => text.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity] ?? entity)

/** @param {string} html @param {(path: string) => unknown} [openAsset] */
export function markdown(html, openAsset) {
  /** @type {{ tag: string, attributes: string, children: Child[] }[]} */
  const open = [{ tag: '', attributes: '', children: [] }]
  const add = (/** @type {Child} */ child) => open[open.length - 1].children.push(child)
  for (const [, closing, tag, attributes, text] of html.matchAll(/<(\/?)(\w+)([^>]*)>|([^<]+)/g)) {
    if (text) add(decoded(text))
    else if (tag === 'br' || tag === 'hr') add(h(tag))
    else if (!closing) open.push({ tag, attributes, children: [] })
    else if (open.length > 1) add(element(/** @type {typeof open[0]} */ (open.pop()), openAsset))
  }
  return h('div.markdown', open[0].children)
}

/** @param {{ tag: string, attributes: string, children: Child[] }} node @param {(path: string) => unknown} [openAsset] */
function element({ tag, attributes, children }, openAsset) {
  const read = (/** @type {string} */ name) => decoded(attributes.match(`${name}="([^"]*)"`)?.[1] ?? '')
  if (tag in HEADINGS) return h(HEADINGS[tag], children)
  if (tag === 'a') {
    const [href, asset] = [read('href'), read('data-asset')]
    if (/^(https?:\/\/|mailto:)/i.test(href))
      return h('a', { href, target: '_blank', rel: 'noopener noreferrer' }, children)
    return asset && openAsset
      ? h('button.link', { type: 'button', onclick: () => openAsset(asset) }, children)
      : children
  }
  /** @type {Props} */
  const props = { start: read('start') || undefined, class: read('style').split('text-align:')[1] }
  return PLAIN.has(tag) ? h(tag, props, children) : children
}
