// The list item for one entry of the viewing log.

import { createBadge } from "../dom.js";
import { capitalizeText, formatDateTime, joinNonEmpty } from "../format.js";
import { createListItem } from "./list.js";

export const createViewingItem = (viewing, href) =>
  createListItem(
    viewing.viewer,
    href,
    joinNonEmpty(formatDateTime(viewing.created_at), viewing.address),
    createBadge(`${capitalizeText(viewing.subject)} ${viewing.what}`),
  );
