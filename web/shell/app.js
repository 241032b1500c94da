import { dialogs } from '../components/dialog.js'
import { waiting } from '../components/states.js'
import { toasts } from '../components/toasts.js'
import { connection } from '../lib/connection.js'
import { h } from '../lib/dom.js'
import { param } from '../lib/route.js'
import { banners } from './banners.js'
import { header } from './header.js'
import { signedOut } from './signed-out.js'
import { t } from './text.js'
import { currentView, viewName } from './views.js'

export function app() {
  const title = `${t(viewName())} · tagmemd`
  if (document.title !== title) document.title = title
  if (connection.state === 'signedOut') return [signedOut(), dialogs(), toasts()]
  // The view comes first, so that its requests are the first to be sent.
  const main = h('main', { key: viewName(), class: param('alone') && 'alone' }, currentView()?.view() ?? waiting())
  return [[!param('alone') && [header(), banners()], main], dialogs(), toasts()]
}
