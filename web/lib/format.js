import { common } from './text.js'

const locale = () => document.documentElement.lang
/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const SECONDS_IN = [
  ['year', 31_536_000],
  ['month', 2_592_000],
  ['day', 86_400],
  ['hour', 3600],
  ['minute', 60],
]

/** @param {number} value */
export const number = (value) => value.toLocaleString(locale())

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10))
  const value = size / 1024 ** power
  return `${value.toFixed(power && value < 10 ? 1 : 0)} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`
}

/** A bare day would be read as midnight in UTC, which is the day before in America. @param {string} text */
const parse = (text) => new Date(text.length === 10 ? `${text}T00:00` : text)

/** @param {string} at */
export function ago(at) {
  const seconds = (Date.now() - parse(at).getTime()) / 1000
  const unit = SECONDS_IN.find(([, length]) => seconds >= length)
  if (!unit) return common('justNow')
  return new Intl.RelativeTimeFormat(locale()).format(-Math.floor(seconds / unit[1]), unit[0])
}

/** @param {Intl.DateTimeFormatOptions} options @returns {(at: string) => string} */
const dated = (options) => (at) => (Number.isNaN(+parse(at)) ? at : parse(at).toLocaleString(locale(), options))

export const moment = dated({ dateStyle: 'medium', timeStyle: 'short', hourCycle: 'h23' })
export const clock = dated({ timeStyle: 'short', hourCycle: 'h23' })
export const day = dated({ dateStyle: 'medium' })
export const shortDay = dated({ month: 'short', day: 'numeric' })

/** @param {Date} date */
export const isoDay = (date) => new Date(+date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 10)

/** @param {string} cell */
export const splitList = (cell) =>
  [...new Set(cell.split(/\s*[;；,，|｜]\s*/).map((item) => item.trim()))].filter(Boolean)

// As engine/links.py reads a link.
const LINK = /(?<!被)(取代|配套|冲突)[：:]\s*([^\s,，;；|｜。、()（）]+)/g

/** @param {string} note @param {string} relation @param {string[]} ids */
export const withoutLinks = (note, relation, ids) =>
  note
    .replace(LINK, (link, kind, id) => (kind === relation && ids.includes(id) ? '' : link))
    .replace(/^；+|；+$|；(?=；)/g, '')
