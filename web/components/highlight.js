import { h } from '../lib/dom.js'

const LEAD = 24
const FILLER = /^(?:an?|and|are|do|does|for|how|in|is|it|of|on|or|the|to|we|what)$/

/**
 * The search matches stems and pairs of Chinese characters, so the marks do too.
 * @param {string} query
 */
export function matcher(query) {
  const words =
    query
      .toLowerCase()
      .slice(0, 200)
      .match(/\p{sc=Han}+|(?:(?!\p{sc=Han})[\p{L}\p{N}])+/gu) ?? []
  const patterns = words.flatMap((word) => {
    if (/\p{sc=Han}/u.test(word)) {
      const characters = [...word]
      return [word, ...characters.slice(1).map((second, at) => characters[at] + second)]
    }
    if (words.length > 1 && FILLER.test(word)) return []
    const stem = word.replace(/(?<=.{4})(?:ing|ed|es|s)$/, '')
    return [`(?<![a-z])${stem}${stem === word ? '' : '[a-z]*'}`]
  })
  return patterns.length ? new RegExp(`((?:${patterns.join('|')})+)`, 'giu') : null
}

/** @param {string} text @param {RegExp | null} pattern */
export const highlight = (text, pattern) =>
  pattern ? text.split(pattern).map((part, at) => (at % 2 ? h('mark', part) : part)) : text

/** At most `length` characters, starting near the first match if that lies deep. @param {string} text @param {RegExp | null} pattern @param {number} length */
export function excerpt(text, pattern, length) {
  const first = pattern ? text.search(pattern) : -1
  const start = first > LEAD * 2 && text.length > LEAD * 4 ? first - LEAD : 0
  const cut = `${start ? '…' : ''}${text.slice(start, start + length)}${start + length < text.length ? '…' : ''}`
  return highlight(cut.replace(/\p{Surrogate}/gu, ''), pattern)
}
