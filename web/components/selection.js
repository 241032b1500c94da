import { h } from '../lib/dom.js'
import { common } from '../lib/text.js'
import { checkbox, iconButton } from './controls.js'

/** @import { Child } from '../lib/types.js' */

/** The ticked items of a list. They stay ticked while it refreshes. */
export class Selection {
  /** @type {Set<string>} */
  ids = new Set()

  /** @param {string} id @param {string} [name] */
  box(id, name = id) {
    return checkbox(common('select', { name }), this.ids.has(id), () => this.ids.delete(id) || this.ids.add(id))
  }

  /** @param {string[]} shown */
  allBox(shown) {
    const ticked = shown.filter((id) => this.ids.has(id)).length
    const all = ticked > 0 && ticked === shown.length
    const flip = () => {
      for (const id of shown) this.ids[all ? 'delete' : 'add'](id)
    }
    return checkbox(common('selectAll'), all, flip, { indeterminate: ticked > 0 && !all })
  }

  /** A ticked item that is out of sight is neither counted nor acted on. @param {string[]} shown @param {(ids: string[]) => Child} actions */
  bar(shown, actions) {
    const ticked = shown.filter((id) => this.ids.has(id))
    if (!ticked.length) return null
    const count = common('selected', { count: ticked.length })
    const clear = iconButton('close', common('clear'), () => this.ids.clear())
    return h('div.selection-bar', { role: 'group', 'aria-label': count }, h('strong', count), actions(ticked), clear)
  }
}
