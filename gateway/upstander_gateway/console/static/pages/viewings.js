// The page /viewings: the audit log of access to footage.

import { createList } from "../components/list.js";
import { createViewingItem } from "../components/viewing_item.js";
import { createMutedText, createPageHeading } from "../dom.js";

const SECTIONS_BY_SUBJECT = { incident: "incidents", analysis: "clips", camera: "cameras" };

export const renderViewingsPage = (page) => [
  createPageHeading("Viewings"),
  createMutedText("This log lists every time that footage was played, shown or exported."),
  createList(page, "viewings", {
    getEmptyText: () => "Nobody has viewed any footage yet.",
    renderItem: (viewing) =>
      createViewingItem(viewing, `/${SECTIONS_BY_SUBJECT[viewing.subject]}/${viewing.subject_id}`),
  }),
];
