// Shows the daemon's page inside DSH's web profile. The frame shares DSH's origin through the proxy, so it needs
// no sign-in and reads the host's theme and language by itself.

/** @typedef {{ name: string, id?: string, key?: string, order?: number, label?: () => string }} Slot */
/**
 * @typedef {object} Host
 * @property {{ inject(name: string, add: () => unknown): void, register(slot: Slot, view: import('react').FC<any>): unknown }} slots
 * @property {(name: 'uiWorkspace') => { pickDirectory(): Promise<string | null> } | undefined} get
 */

const ID = 'tag-memory'
const PAGE = 'tag-memory-api/page/'
const TAG = 'M2.25 3.25a1 1 0 0 1 1-1h4.6l6 6a1 1 0 0 1 0 1.4l-4.2 4.2a1 1 0 0 1-1.4 0l-6-6zM5.5 5.25v.5'

const label = () => (document.documentElement.lang.startsWith('zh') ? '记忆' : 'Memory')

/** @param {(name: 'react') => typeof import('react')} require */
function factory(require) {
  const h = require('react').createElement

  /** @param {{ size?: number }} props */
  function Icon({ size = 16 }) {
    const stroke = {
      fill: 'none',
      stroke: 'currentColor',
      strokeWidth: 1.2,
      strokeLinecap: 'round',
      strokeLinejoin: 'round',
    }
    return h(
      'svg',
      { width: size, height: size, viewBox: '0 0 16 16', 'aria-hidden': true },
      h('path', { d: TAG, ...stroke }),
    )
  }

  /** @param {Host} host */
  function apply(host) {
    /** @param {HTMLIFrameElement | null} element */
    const lendPicker = (element) => {
      if (element) Object.assign(element, { pickDirectory: () => host.get('uiWorkspace')?.pickDirectory() })
    }
    /** @param {string} src @param {import('react').CSSProperties} style */
    const frame = (src, style) => () =>
      h('iframe', {
        src,
        title: label(),
        ref: lendPicker,
        style: { display: 'block', width: '100%', border: 0, boxSizing: 'border-box', ...style },
      })
    /** @param {Slot} slot @param {import('react').FC<any>} view */
    const fill = (slot, view) => host.slots.inject(slot.name, () => host.slots.register(slot, view))

    fill({ name: 'sidebar.panellist', id: ID, order: 5, label }, Icon)
    fill({ name: 'main', key: ID }, frame(PAGE, { height: '100%', paddingTop: 'var(--dsh-frame-top-clearance, 0px)' }))
    fill(
      { name: 'settings.section', id: ID, order: 60, label },
      frame(`${PAGE}#/dictionary?alone=1`, { height: '100%', minHeight: '60vh' }),
    )
  }

  return { inject: ['slots'], apply }
}

Reflect.get(window, '__ModuleLoader__').load({ id: 'dsh-tagmemd', factory })
