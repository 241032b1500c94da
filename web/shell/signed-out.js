import { logo } from '../components/icon.js'
import { command, notice } from '../components/states.js'
import { frame } from '../lib/appearance.js'
import { h } from '../lib/dom.js'
import { t } from './text.js'

let failure = ''

/** A browser that is still signed in from before never shows it. @param {Error} error */
export function failedLink(error) {
  failure = error.message
}

export const signedOut = () =>
  h(
    'main.signed-out',
    logo(40),
    h('h1', t('signInTitle')),
    h('p.muted', t(frame ? 'signInHost' : 'signInText')),
    !frame && command('tagmemd open'),
    failure && notice('warning', failure),
  )
