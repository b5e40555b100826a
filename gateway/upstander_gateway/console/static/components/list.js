// A paginated list that polls the API, with empty, loading and error states.

import { getResource } from "../api.js";
import {
  createElement,
  createHint,
  createPlaceholder,
  createRow,
  createStack,
  setChildren,
} from "../dom.js";
import { startPolling } from "../navigation.js";
import { createActionButton, createStatusLine } from "./controls.js";

/** Create the content of one item. The title links to `href` if that is set. */
export function createListItem(title, href, detail, ...trailingElements) {
  const titleNode = href ? createElement("a", { href, "data-key": href }, title) : title;
  return [
    createElement("div", { class: "item-title" }, titleNode, createHint(detail)),
    createRow(trailingElements),
  ];
}

/**
 * Create a list of the API collection at `path`. With `compareItems`, it fetches every API page and
 * sorts the items. The element has two extra methods: `refreshItems` and `reloadFirstPage`.
 */
export function createList(
  page,
  path,
  { renderItem, getEmptyText, getQuery = () => ({}), compareItems, onItemsChanged },
) {
  const itemContainer = createElement("ul", { class: "list" });
  const footer = createStack(createPlaceholder("Loading…"));
  const statusLine = createStatusLine();
  const element = createStack(statusLine, itemContainer, footer);
  let pageCount = 1;
  let latestRequestId = 0;
  let renderedState;

  async function fetchItems() {
    const items = [];
    let cursor;
    for (
      let pageIndex = 0;
      cursor !== null && (compareItems || pageIndex < pageCount);
      pageIndex++
    ) {
      const response = await getResource(path, { ...getQuery(), cursor });
      items.push(...response.items);
      cursor = response.next;
    }
    return { items: compareItems ? items.sort(compareItems) : items, hasMore: cursor !== null };
  }

  async function refreshItems() {
    const requestId = ++latestRequestId;
    const { items, hasMore } = await fetchItems();
    const itemElements = items.map((item) => createElement("li", {}, renderItem(item)));
    const state = JSON.stringify([
      itemElements.map(({ outerHTML }) => outerHTML),
      hasMore,
      getQuery(),
    ]);
    // Replacing unchanged elements would reset the text selection and a screen reader's position.
    if (requestId !== latestRequestId || state === renderedState) return;
    renderedState = state;
    setChildren(itemContainer, itemElements);
    setChildren(
      footer,
      !items.length && createPlaceholder(getEmptyText()),
      hasMore && createRow(createActionButton("Show more", statusLine, loadNextPage)),
    );
    onItemsChanged?.(items);
  }

  function loadNextPage() {
    pageCount += 1;
    return refreshItems();
  }

  function reloadFirstPage() {
    pageCount = 1;
    refreshItems().then(() => statusLine.showRefreshError(null), statusLine.showRefreshError);
  }

  reloadFirstPage();
  startPolling(page, refreshItems, statusLine.showRefreshError);
  return Object.assign(element, { refreshItems, reloadFirstPage });
}
