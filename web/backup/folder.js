import { button, field, iconButton, pathInput } from '../components/controls.js'
import { openDialog } from '../components/dialog.js'
import { icon } from '../components/icon.js'
import { menu } from '../components/menu.js'
import { facts, notice, waiting } from '../components/states.js'
import { toast } from '../components/toasts.js'
import { get } from '../lib/api.js'
import { frame } from '../lib/appearance.js'
import { h, perform, redraw } from '../lib/dom.js'
import { change, resource } from '../lib/resource.js'
import { Task } from '../lib/task.js'
import { backupStatus } from './backups.js'
import { t } from './text.js'

/** @typedef {{ path: string, parent: string | null, folders: { name: string, path: string }[], places: string[] }} Listing */

const listing = resource([], (/** @type {string} */ dir) => /** @type {Promise<Listing>} */ (get('folders', { dir })))

/** The host's own picker where it has one, else a browser of folders, beside a path to type. @param {() => unknown} [backUp] */
export function openFolderPanel(backUp) {
  const present = backupStatus().data
  const draft = { dir: present?.dir ?? '' }
  const task = new Task()
  let browsing = present?.dirExists ? present.dir : ''
  let pickerFailed = false

  /** @param {string} dir */
  const enter = (dir) => {
    browsing = dir
    draft.dir = dir
    redraw(() => /** @type {HTMLElement | null} */ (document.querySelector('.folders'))?.focus())
  }

  const save = () =>
    task.run(async () => {
      const { dir, warning } = await change('backup/dir', draft)
      close()
      toast(t('folderSaved', { dir }))
      if (warning) toast(warning, { failed: true })
      if (backUp) perform(backUp)
    })

  async function askHost() {
    const chosen = await Promise.resolve(frame?.pickDirectory?.()).catch(() => undefined)
    pickerFailed = chosen === undefined
    if (!chosen) return
    draft.dir = chosen
    await save()
  }

  const close = openDialog(() => ({
    title: t('folderTitle'),
    task,
    body: [
      h('p.muted', t('folderText')),
      facts([[t('current'), present?.dir && h('code', present.dir)]]),
      field(t('path'), pathInput(draft, 'dir'), t('pathHint')),
      pickerFailed
        ? h('p.hint', t('noPicker'))
        : frame && h('div', button(t('systemPicker'), askHost, { icon: 'folder' })),
      browser(browsing, enter),
    ],
    actions: button(t(backUp ? 'useAndBackUp' : 'useFolder'), null, { class: 'primary', busy: task.busy }),
    submit: save,
  }))
  if (frame) perform(askHost)
}

/** @param {string} dir @param {(dir: string) => void} enter */
function browser(dir, enter) {
  const { data, error } = listing(dir)
  if (error)
    return notice(
      'danger',
      error.message,
      iconButton('back', t('parent'), () => enter('')),
    )
  return h('div.box', data ? folders(data, enter) : waiting())
}

/** @param {Listing} found @param {(dir: string) => void} enter */
function folders({ path, parent, folders: inside, places }, enter) {
  const names = path.match(/^[\\/]+|[^\\/]+[\\/]?/g) ?? []
  const crumbs = names.map((name, at) =>
    button(name, () => enter(names.slice(0, at + 1).join('')), { class: 'quiet small' }),
  )
  const placeItems = () => places.map((place) => ({ label: place, action: () => enter(place) }))
  return [
    h(
      'div.box-head',
      iconButton('up', t('parent'), () => parent && enter(parent), { disabled: !parent }),
      h('div.path-crumbs.grow', crumbs),
      menu(t('places'), t('places'), placeItems, { class: 'quiet small' }),
    ),
    h(
      'div.folders',
      { key: path, tabindex: -1 },
      inside.map((folder) =>
        h(
          'button.pick',
          { type: 'button', onclick: () => enter(folder.path) },
          icon('folder'),
          h('span.clip', folder.name),
        ),
      ),
      !inside.length && h('p.popup-note', t('noFolders')),
    ),
  ]
}
