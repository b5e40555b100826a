// A client for the HTTP API. Requests are authenticated by the session cookie.

const REQUEST_TIMEOUT_MS = 40_000;

class ApiError extends Error {
  /** `status` is 0 if there was no response. */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Send a request with XMLHttpRequest, because fetch cannot report upload progress. */
function sendRequest(method, path, body, { onProgress, responseType = "json" } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const isUpload = body instanceof FormData;
    request.open(method, `/v1/${path}`);
    request.responseType = responseType;
    request.timeout = isUpload ? 0 : REQUEST_TIMEOUT_MS;
    request.setRequestHeader("Upstander-Console", "1");
    if (body && !isUpload) request.setRequestHeader("Content-Type", "application/json");
    request.upload.onprogress = (event) => onProgress?.(event.loaded / event.total);
    request.onerror = request.ontimeout = () =>
      reject(new ApiError(0, "The server cannot be reached."));
    request.onload = async () => {
      if (request.status < 300) return resolve(request.response);
      if (request.status === 401 && path !== "session") dispatchEvent(new Event("signedout"));
      reject(new ApiError(request.status, await readErrorDetail(request)));
    };
    request.send(isUpload ? body : body && JSON.stringify(body));
  });
}

/** Return the problem document's `detail`, without the prefixes that validation adds. */
async function readErrorDetail({ response, responseType, status }) {
  const problem =
    responseType === "json" ? response : await new Response(response).json().catch(() => null);
  const detail = problem?.detail ?? `The server responded with HTTP status ${status}.`;
  return detail.replace(/\b(body|query)\.|Value error, /g, "");
}

/** Send a GET request. Entries of `query` with an empty value are omitted. */
export function getResource(path, query = {}) {
  const parameters = new URLSearchParams(Object.entries(query).filter(([, value]) => value));
  return sendRequest("GET", parameters.size ? `${path}?${parameters}` : path);
}

export const postResource = (path, body) => sendRequest("POST", path, body);
export const patchResource = (path, body) => sendRequest("PATCH", path, body);
export const deleteResource = (path) => sendRequest("DELETE", path);
export const downloadBlob = (path) => sendRequest("GET", path, null, { responseType: "blob" });

/** Post the non-empty entries of `fields` as a multipart form, and update `progressBar`. */
export function uploadForm(path, fields, progressBar) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.set(name, value);
  const onProgress = (fraction) => (progressBar.value = fraction);
  progressBar.hidden = false;
  return sendRequest("POST", path, body, { onProgress }).finally(() => (progressBar.hidden = true));
}
