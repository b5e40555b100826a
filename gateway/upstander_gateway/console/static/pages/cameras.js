// The page /cameras: the list of cameras.

import { createCameraBadges } from "../components/badges.js";
import { createLinkButton } from "../components/controls.js";
import { createCoverageWarning } from "../components/coverage_warning.js";
import { createList, createListItem } from "../components/list.js";
import { createPageHeading } from "../dom.js";
import { joinNonEmpty } from "../format.js";

/** Sort cameras with a fault first, then by name. */
const compareCameras = (first, second) =>
  Boolean(second.fault) - Boolean(first.fault) ||
  first.name.localeCompare(second.name, undefined, { numeric: true });

function createCameraItem(camera) {
  const detail = joinNonEmpty(camera.location, camera.group, camera.fault?.message);
  return createListItem(camera.name, `/cameras/${camera.id}`, detail, createCameraBadges(camera));
}

export function renderCamerasPage(page) {
  const isAdmin = page.hasRole("admin");
  return [
    createPageHeading("Cameras", isAdmin && createLinkButton("Add a camera", "/cameras/new")),
    createCoverageWarning(page),
    createList(page, "cameras", {
      getQuery: () => ({ limit: 200 }),
      getEmptyText: () =>
        isAdmin ? "No cameras yet. Add one by its RTSP address." : "No cameras yet.",
      compareItems: compareCameras,
      renderItem: createCameraItem,
    }),
  ];
}
