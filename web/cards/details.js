import { toastWithUndo } from '../backup/restore.js'
import { backToList, button, iconButton, toggle } from '../components/controls.js'
import { confirm } from '../components/dialog.js'
import { icon } from '../components/icon.js'
import { badge, facts, loadedExactly, notice } from '../components/states.js'
import { get, getFile, post, Refusal } from '../lib/api.js'
import { h } from '../lib/dom.js'
import { base64Of, saveFile, takeFiles } from '../lib/files.js'
import { bytes, day } from '../lib/format.js'
import { change, resource } from '../lib/resource.js'
import { setParams } from '../lib/route.js'
import { common } from '../lib/text.js'
import { openCardEditor } from './editor.js'
import { markdown } from './markdown.js'
import { t } from './text.js'

/** @import { Card, CardDetails } from '../lib/types.js' */
/** @typedef {{ project: string, name: string }} Place */

const LARGEST_ASSET = 20 * 2 ** 20
const TONES = { verified: 'good', draft: '', stale: 'warning' }

const details = resource(
  ['cards', 'library', 'settings'],
  (/** @type {Place} */ place) => /** @type {Promise<CardDetails>} */ (get('cards/card', place)),
)

/** @param {Card} card */
export const cardBadges = (card) => [
  badge(t(card.status), TONES[card.status]),
  card.published && badge(t('published'), 'accent'),
]

/** @param {Place} place */
export const cardPane = (place) =>
  h(
    'div.page',
    backToList(t('back')),
    loadedExactly(details(place), (found) => body(place, found)),
  )

/** @param {Place} place @param {CardDetails} found */
function body(place, found) {
  const { card, clashes } = found
  /** @param {string[]} list */
  const words = (list) =>
    list.length > 0 &&
    h(
      'span.tags',
      list.map((word) => badge(word)),
    )
  const publish = () => change('cards/save', { ...place, mode: 'update', published: !card.published })
  return [
    h(
      'div.row.wrap',
      h('h2.page-title', card.name),
      cardBadges(card),
      h('span.grow'),
      button(t('edit'), () => openCardEditor(place.project, found), { icon: 'edit' }),
      iconButton('trash', t('deleteName', { name: card.name }), () => askToDelete(place, card), {
        class: 'square danger',
      }),
    ),
    h('p.statement', card.description),
    clashes.length > 0 && notice('warning', t('clashes', { sections: clashes.join(', ') })),
    found.secret &&
      notice(
        'warning',
        t('secret'),
        button(t('falseAlarm'), () => change('cards/false-alarm', place), { class: 'small' }),
      ),
    facts([
      [t('whenToUse'), card.whenToUse],
      [t('triggers'), words(card.triggers)],
      [t('tags'), words(card.tags)],
      [t('updated'), [day(card.updated), t(card.tier), t('usage', { ...card })].filter(Boolean).join(' · ')],
    ]),
    h('hr'),
    markdown(found.html, (path) => download(place, path)),
    h('hr'),
    assets(place, found),
    h('div', toggle(t('publish'), card.published, publish), h('p.hint', t('publishHint'))),
    facts([
      [t('created'), card.created && day(card.created)],
      [t('lastUsed'), card.lastUsed && day(card.lastUsed)],
      [t('file'), h('code', found.path)],
    ]),
  ]
}

/** @param {Place} place @param {string} path */
const download = async (place, path) => saveFile(await getFile('cards/asset', { ...place, path }))

/** @param {Place} place @param {Card} card */
const askToDelete = (place, card) =>
  confirm({
    title: t('deleteTitle', { name: card.name }),
    body: () => h('p', t('deleteText')),
    label: common('delete'),
    danger: true,
    action: async () => {
      const before = await post('history')
      await change('cards/delete', { ...place, expectedRevision: card.revision })
      setParams({ open: '' })
      await toastWithUndo(t('deleted', { count: 1 }), before.commit)
    },
  })

/** @param {Place} place @param {CardDetails} found */
function assets(place, found) {
  async function onchange(/** @type {any} */ event) {
    for (const file of takeFiles(event.target)) {
      if (file.size > LARGEST_ASSET) throw new Refusal('TOO_LARGE', t('tooLarge', { name: file.name }))
      await change('cards/asset', { ...place, path: file.name, data: await base64Of(file) })
    }
  }
  /** @param {string} path */
  const askToRemove = (path) =>
    confirm({
      title: t('deleteTitle', { name: path }),
      body: () => h('p', t('deleteAssetText')),
      label: common('delete'),
      danger: true,
      action: () => change('cards/asset/delete', { ...place, path }),
    })
  const rows = found.assets.map(({ path, bytes: size }) =>
    h(
      'div.row',
      { key: path },
      h(
        'button.pick.grow',
        { type: 'button', onclick: () => download(place, path) },
        icon('download'),
        h('span.clip.grow', path),
        h('span.hint', bytes(size)),
      ),
      iconButton('trash', t('deleteName', { name: path }), () => askToRemove(path)),
    ),
  )
  return h(
    'section',
    h(
      'div.row',
      h('h3.grow', t('assets')),
      h('label.button.small', icon('plus'), t('attach'), h('input.unseen', { type: 'file', multiple: true, onchange })),
    ),
    rows.length > 0 && h('div.box', rows),
  )
}
