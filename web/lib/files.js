import { Refusal } from './api.js'
import { common } from './text.js'

const DOWNLOAD_MS = 60_000

/** Bytes are sent, not text: only the daemon can tell GBK from UTF-8. @param {File} file @returns {Promise<string>} */
export const base64Of = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader()
    reader.onload = () => resolve(String(reader.result).split('base64,')[1] ?? '')
    reader.onerror = () => reject(new Refusal('UNREADABLE', common('unreadable', { name: file.name })))
    reader.readAsDataURL(file)
  })

/** Empties a file input, so that the same file can be chosen again. @param {HTMLInputElement} input */
export function takeFiles(input) {
  const files = [...(input.files ?? [])]
  input.value = ''
  return files
}

/** @param {File} file */
export function saveFile(file) {
  const href = URL.createObjectURL(file)
  Object.assign(document.createElement('a'), { href, download: file.name }).click()
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS)
}
