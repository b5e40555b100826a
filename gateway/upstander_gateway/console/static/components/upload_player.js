// Plays an upload. If the browser cannot decode the file, it plays a sequence of H.264 previews.

import { downloadBlob } from "../api.js";
import { createHint, createLiveRegion, createMessage, setChildren } from "../dom.js";
import { createPlayer } from "./player.js";

const PREVIEW_DURATION_S = 30;
const PREVIEW_RETRY_DELAY_MS = 1000;

/** Create the player. `seekTo` and `onTimeUpdate` use seconds from the start of the upload. */
export function createUploadPlayer(page, { id, duration_s: durationS, evidence }, onTimeUpdate) {
  // Maps a start time to a promise of that preview's Blob, or of the Error that its download gave.
  const previewCache = new Map();
  let isPreviewMode = false;
  let previewStartS = 0;
  let latestRequestId = 0;

  const windows = evidence.video.windows ?? [];
  const findWindow = (timeS) =>
    windows.findLast(({ start_s, end_s }) => start_s <= timeS && timeS <= end_s + 0.1);
  const { video, element: playerElement } = createPlayer(
    page,
    (videoTimeS) => findWindow(previewStartS + videoTimeS),
    (videoTimeS) => onTimeUpdate(previewStartS + videoTimeS),
  );
  const messageRegion = createLiveRegion();
  const previewHint =
    durationS > PREVIEW_DURATION_S + 1 &&
    createHint(`The clip plays ${PREVIEW_DURATION_S} s at a time. Use the timeline to seek.`);

  /** Return the start of the preview that contains `timeS`. */
  function computePreviewStart(timeS) {
    // No preview starts in the last second, which may contain no frame.
    const clampedS = Math.max(0, Math.min(timeS, durationS - 1));
    return Math.floor(clampedS / PREVIEW_DURATION_S) * PREVIEW_DURATION_S;
  }

  /** Download a preview, retrying while the server responds with 409 `footage_pending`. */
  async function downloadPreview(startS) {
    try {
      return await downloadBlob(`analyses/${id}/preview?start_s=${startS}`);
    } catch (error) {
      if (error.status !== 409 || page.signal.aborted) throw error;
      await new Promise((resolve) => setTimeout(resolve, PREVIEW_RETRY_DELAY_MS));
      return downloadPreview(startS);
    }
  }

  /** Return a preview through the cache, which keeps only the current and the requested one. */
  function loadPreview(startS) {
    for (const cachedStartS of previewCache.keys()) {
      if (cachedStartS !== startS && cachedStartS !== previewStartS)
        previewCache.delete(cachedStartS);
    }
    if (!previewCache.has(startS)) {
      const download = downloadPreview(startS).catch((error) => {
        previewCache.delete(startS);
        return error;
      });
      previewCache.set(startS, download);
    }
    return previewCache.get(startS);
  }

  async function showPreview(timeS, shouldPlay) {
    const requestId = ++latestRequestId;
    const startS = computePreviewStart(timeS);
    video.pause();
    setChildren(messageRegion, createMessage("Preparing a copy that this browser can play…"));
    const preview = await loadPreview(startS);
    if (requestId !== latestRequestId || page.signal.aborted) return;
    if (preview instanceof Error) {
      setChildren(messageRegion, createMessage(preview.message, "warning"));
      return;
    }
    setChildren(messageRegion, previewHint);
    if (startS !== previewStartS || playerElement.hidden) {
      URL.revokeObjectURL(video.src);
      previewStartS = startS;
      playerElement.hidden = false;
      video.autoplay = shouldPlay;
      video.src = URL.createObjectURL(preview);
    } else if (shouldPlay) {
      video.play();
    }
    video.currentTime = timeS - startS;
  }

  function handlePlaybackError() {
    playerElement.hidden = true;
    if (isPreviewMode || !windows.length) {
      setChildren(messageRegion, createMessage("This browser cannot play the file.", "warning"));
      return;
    }
    isPreviewMode = true;
    showPreview(0, true);
  }

  function seekTo(timeS) {
    onTimeUpdate(timeS);
    if (isPreviewMode) showPreview(timeS, !video.paused);
    else video.currentTime = timeS;
  }

  const getNextStart = () => previewStartS + PREVIEW_DURATION_S;
  const hasNextPreview = () => isPreviewMode && computePreviewStart(getNextStart()) > previewStartS;

  video.addEventListener("error", handlePlaybackError);
  // A browser that lacks the video codec plays only the audio track, and reports no error.
  video.addEventListener(
    "loadedmetadata",
    () => windows.length && !video.videoWidth && handlePlaybackError(),
  );
  video.addEventListener("playing", () => hasNextPreview() && loadPreview(getNextStart()));
  video.addEventListener("ended", () => hasNextPreview() && showPreview(getNextStart(), true));
  page.signal.addEventListener("abort", () => URL.revokeObjectURL(video.src));
  video.src = `/v1/analyses/${id}/clip`;
  return { element: [playerElement, messageRegion], seekTo };
}
