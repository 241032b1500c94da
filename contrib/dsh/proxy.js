// Passes /tag-memory-api on to the daemon, for browsers that are signed in to DSH.
import { pipeline } from 'node:stream'
import { finished } from 'node:stream/promises'
import { API, send } from './daemon.js'

/** @import { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http' */

const HOP_BY_HOP = ['connection', 'keep-alive', 'te', 'trailer', 'transfer-encoding', 'upgrade', 'expect']
const FOR_DSH_ONLY = ['cookie', 'origin', 'referer', 'proxy-authorization']

/**
 * @param {IncomingHttpHeaders} headers
 * @param {string[]} names
 */
function without(headers, names) {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !names.includes(name)))
}

/**
 * For a DSH that has no sign-in of its own: at least no other site may call.
 * @param {IncomingMessage} request
 */
function foreignSite({ headers: { host = '', origin } }) {
  const isLocal = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i.test(host)
  return isLocal && (origin === undefined || origin === `http://${host}`) ? undefined : 403
}

/**
 * @param {ServerResponse} response
 * @param {number} status
 * @param {string} code
 * @param {string} error
 */
function refuse(response, status, code, error) {
  if (response.headersSent) return
  response.writeHead(status, { 'content-type': 'application/json; charset=utf-8', 'cache-control': 'no-store' })
  response.end(JSON.stringify({ ok: false, code, error }))
}

/**
 * @param {import('./launcher.js').Launcher} launcher
 * @param {IncomingMessage} request
 * @param {ServerResponse} response
 */
async function forward(launcher, request, response) {
  const away = (/** @type {unknown} */ cause) =>
    refuse(response, 502, 'UNREACHABLE', `tagmemd cannot be reached (${cause}). Run: tagmemd doctor`)
  try {
    const { pathname, search } = new URL(request.url ?? '', 'http://dsh')
    // An open page keeps asking for events, which must not undo `tagmemd stop`.
    const connection = await launcher.connect(pathname !== `${API}/events`)
    if (response.destroyed) return void connection.socket.destroy()
    response.on('close', () => connection.socket.destroy())
    const headers = without(request.headers, [...HOP_BY_HOP, ...FOR_DSH_ONLY])
    const upstream = send(connection, { method: request.method, path: pathname + search, headers })
    upstream.on('error', away)
    upstream.on('response', async (reply) => {
      // A browser that is still sending an upload takes an early refusal for a network fault.
      await finished(request.unpipe(upstream).resume()).catch(() => {})
      response.writeHead(reply.statusCode ?? 502, without(reply.headers, HOP_BY_HOP))
      response.flushHeaders()
      pipeline(reply, response, () => {})
    })
    request.pipe(upstream)
  } catch (error) {
    away(error)
  }
}

/**
 * @param {import('./host.js').Context} ctx
 * @param {import('./launcher.js').Launcher} launcher
 */
export function attachProxy(ctx, launcher) {
  ctx.inject(['webServer', 'connection'], (web) => {
    const { connection } = web
    /** @type {(request: IncomingMessage, response: ServerResponse) => unknown} */
    const handler = (request, response) => {
      // DSH leaves a plugin's routes open.
      const status = connection.requestRejection ? connection.requestRejection(request) : foreignSite(request)
      if (status) return refuse(response, status, 'UNAUTHORIZED', 'Open this page from DSH, after signing in there.')
      return forward(launcher, request, response)
    }
    web.effect(() => web.webServer.register({ kind: 'prefix', path: API, handler }))
  })
}
