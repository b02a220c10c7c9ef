// Uploads files in chunks. The server says where each resumes, so a broken connection loses nothing.

import { refresh } from "./site.js";

const FINGERPRINTED = 1 << 16; // bytes at each end of a file
const REQUEST_TIMEOUT = 10 * 60 * 1000; // milliseconds
const LONGEST_PAUSE = 15 * 1000;
const FINISHED_ROW_TIME = 3 * 1000;
const TO_RESUME = "Drop the file again to resume.";
const FAILURES = {
  403: `You were signed out. Reload the page, and sign in. ${TO_RESUME}`,
  404: "This upload has been deleted.",
  413: "The web proxy refuses large requests. Tell the administrator.",
  507: `The server's disk is full. Tell the administrator. ${TO_RESUME}`,
};

const zone = document.getElementById("drop-zone");
const list = document.getElementById("uploads");
let queue = Promise.resolve();
let unfinished = 0;

class Row {
  constructor(name) {
    this.element = document.getElementById("upload").content.firstElementChild.cloneNode(true);
    this.element.querySelector(".name").textContent = name;
    this.element.querySelector("progress").ariaLabel = name;
    list.append(this.element);
    list.hidden = false;
    this.show("Waiting");
  }

  show(status, fraction) {
    this.element.querySelector(".status").textContent = status;
    if (fraction !== undefined) this.element.querySelector("progress").value = fraction;
  }

  fail(error) {
    this.element.classList.add("failed");
    this.element.role = "alert";
    this.show(error.message);
  }

  // From here on, the list of data sets tells the story.
  finish() {
    this.show("Uploaded", 1);
    setTimeout(() => {
      this.element.remove();
      list.hidden = !list.children.length;
    }, FINISHED_ROW_TIME);
  }
}

async function read(file, start, stop) {
  try {
    return await file.slice(start, stop).arrayBuffer();
  } catch {
    throw new Error("It cannot be read. It may be a folder, or may have changed.");
  }
}

// Tells a file from another of the same name and size, by its date and a hash (FNV-1a) of its ends.
async function fingerprint(file) {
  let hash = 0x811c9dc5;
  for (const start of [0, Math.max(0, file.size - FINGERPRINTED)]) {
    const bytes = new Uint8Array(await read(file, start, start + FINGERPRINTED));
    for (const byte of bytes) hash = Math.imul(hash ^ byte, 0x01000193);
  }
  return `${file.lastModified}-${hash >>> 0}`;
}

// Sends a request until the server answers it, and returns the answer.
async function send(url, method, body, headers, rows) {
  headers["X-CSRFToken"] = zone.elements.csrfmiddlewaretoken.value;
  for (let pause = 500; ; pause = Math.min(2 * pause, LONGEST_PAUSE)) {
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT);
    const response = await fetch(url, { method, body, headers, signal, redirect: "manual" }).catch(() => null);
    const status = response?.type === "opaqueredirect" ? 403 : response?.status;
    if (status in FAILURES) throw new Error(FAILURES[status]);
    const answer = await response?.json().catch(() => null);
    if (answer?.error) throw new Error(answer.error);
    if (answer) return answer;
    if (status >= 400 && status < 500 && status !== 408) throw new Error(`It was refused (${status}).`);
    for (const row of rows) row.show("No connection. Trying again…");
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

async function sendFile(file, row, { url, received }, chunkSize) {
  if (file.size > 0 && received === file.size) return row.show("This file is here already", 1);
  const [first, start] = [received, performance.now()];
  while (received < file.size) {
    const minutes = ((performance.now() - start) * (file.size - received)) / (received - first) / 60e3;
    const forecast = Number.isFinite(minutes) && minutes > 1 ? `, about ${Math.ceil(minutes)} min left` : "";
    row.show(`${Math.floor((100 * received) / file.size)}%${forecast}`, received / file.size);
    const chunk = new Blob([await read(file, received, received + chunkSize)]);
    ({ received } = await send(url, "PATCH", chunk, { "Upload-Offset": received }, [row]));
  }
  row.finish();
}

// A folder among the files fails alone.
async function sendAll(dropped, grouping) {
  const [files, rows, described] = [[], [], []];
  for (const { file, row } of dropped) {
    try {
      described.push({ name: file.name, size: file.size, fingerprint: await fingerprint(file) });
      files.push(file);
      rows.push(row);
    } catch (error) {
      row.fail(error);
    }
  }
  if (!files.length) return;
  const body = JSON.stringify({ files: described, grouping });
  const answer = await send(zone.action, "POST", body, { "Content-Type": "application/json" }, rows);
  for (const [number, file] of files.entries()) {
    const row = rows[number];
    await sendFile(file, row, answer.files[number], answer.chunkSize).catch((error) => row.fail(error));
  }
}

function upload(files) {
  if (!files.length) return;
  const dropped = files.map((file) => ({ file, row: new Row(file.name) }));
  const grouping = zone.elements.grouping.value;
  list.toggleAttribute("data-busy", ++unfinished > 0);
  queue = queue
    .then(() => sendAll(dropped, grouping))
    .catch((error) => dropped.forEach(({ row }) => row.fail(error)))
    .then(() => {
      list.toggleAttribute("data-busy", --unfinished > 0);
      refresh();
    });
}

zone.elements.files.addEventListener("change", ({ target }) => {
  upload([...target.files]);
  target.value = "";
});

// The whole page takes a drop, since a near miss would make the browser open the file instead.
document.addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("ready");
});
document.addEventListener("dragleave", () => zone.classList.remove("ready"));
document.addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("ready");
  upload([...event.dataTransfer.files]);
});

window.addEventListener("beforeunload", (event) => {
  if (unfinished) event.preventDefault();
});
