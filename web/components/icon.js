import { h } from '../lib/dom.js'

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z'
const PATHS = {
  alert: 'M8 2.25 14.25 13.25H1.75zM8 6.5v3M8 11.4v.1',
  archive: 'M2 3h12v3H2zM3 6v7h10V6M6.5 8.75h3',
  back: 'M13 8H3M7 4 3 8l4 4',
  backup: 'M8 1.75 13.25 3.5v4.25c0 3.25-2.25 5.5-5.25 6.5-3-1-5.25-3.25-5.25-6.5V3.5zM5.75 8l1.5 1.5 3-3',
  book: 'M8 4c-1.5-1.25-3.5-1.25-6-1.25v9.5c2.5 0 4.5 0 6 1.25 1.5-1.25 3.5-1.25 6-1.25v-9.5C11.5 2.75 9.5 2.75 8 4zv9.5',
  cards: 'M2 5h9.5v8.5H2zM4.5 5V2.5H14V11h-2.5M4.5 8h4.5M4.5 10.5h2.5',
  check: 'M3.25 8.5l3 3 6.5-7',
  close: 'M4 4l8 8M12 4l-8 8',
  copy: 'M5.5 5.5h8v8h-8zM2.5 10.5v-8h8',
  done: `${RING}M5.25 8.25l2 2 3.5-4`,
  down: 'M4.5 6.5 8 10l3.5-3.5',
  download: 'M8 2.5v7.5M4.75 7 8 10.25 11.25 7M2.75 13.25h10.5',
  edit: 'M2.5 13.5l.75-3.25 7.5-7.5 2.5 2.5-7.5 7.5zM9.25 4.25l2.5 2.5',
  eye: 'M1.5 8C3 5 5.25 3.5 8 3.5S13 5 14.5 8C13 11 10.75 12.5 8 12.5S3 11 1.5 8zM8 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4z',
  file: 'M3.5 1.75h5.5l3.5 3.5v9h-9zM9 1.75v3.5h3.5',
  folder: 'M1.75 3.25H6l1.5 1.75h6.75v7.75H1.75z',
  grid: 'M2.5 2.5H7V7H2.5zM9 2.5h4.5V7H9zM2.5 9H7v4.5H2.5zM9 9h4.5v4.5H9z',
  history: `${RING}M8 4.75V8l2.25 1.5`,
  inbox: 'M2 9l2-6h8l2 6v4H2zM2 9h3.5l.75 1.5h3.5L10.5 9H14',
  info: `${RING}M8 7.5V11M8 5.1v.1`,
  list: 'M5.5 4h8M5.5 8h8M5.5 12h8M2.5 4h.1M2.5 8h.1M2.5 12h.1',
  merge: 'M4 2.5v11M4 4.5c0 3 2.5 4.5 5.5 4.5H13M10.5 6.5 13 9l-2.5 2.5',
  more: 'M3.5 7.6v.8M8 7.6v.8M12.5 7.6v.8',
  pin: 'M5.5 2h5M6.25 2v4L4 9.5h8L9.75 6V2M8 9.5V14',
  plus: 'M8 3v10M3 8h10',
  restore: 'M2.75 2.75V6H6M2.9 6A5.5 5.5 0 1 1 2.6 9',
  right: 'M6.5 4.5 10 8l-3.5 3.5',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9zM10.5 10.5l3 3',
  settings:
    'M2 4.75h6.5M12 4.75h2M2 11.25h2M7.5 11.25H14M10.25 3a1.75 1.75 0 1 0 0 3.5 1.75 1.75 0 0 0 0-3.5zM5.75 9.5a1.75 1.75 0 1 0 0 3.5 1.75 1.75 0 0 0 0-3.5z',
  sort: 'M5 13V3M2.5 5.5 5 3l2.5 2.5M11 3v10M8.5 10.5 11 13l2.5-2.5',
  sync: 'M13.25 6.5A5.5 5.5 0 0 0 3.5 4.75M2.75 9.5a5.5 5.5 0 0 0 9.75 1.75M3 2.25v3h3M13 13.75v-3h-3',
  table: 'M2 3h12v10H2zM2 6.5h12M2 9.75h12M6 6.5V13',
  trash: 'M2.75 4.25h10.5M6 4.25V2.5h4v1.75M4 4.25l.5 9.25h7l.5-9.25',
  up: 'M8 13V3M4 7l4-4 4 4',
}

/** @param {number} size */
export const logo = (size) =>
  h('img', { src: new URL('../icon.svg', import.meta.url).href, alt: '', width: size, height: size })

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export const icon = (name) =>
  h('svg.icon', { viewBox: '0 0 16 16', 'aria-hidden': true }, h('path', { d: PATHS[name] }))
