// The page /keys: create, list and revoke named API keys.

import { deleteResource, postResource } from "../api.js";
import {
  createActionButton,
  createField,
  createFieldGrid,
  createForm,
  createInput,
  createSelect,
  createStatusLine,
  createSubmitButton,
} from "../components/controls.js";
import { createList, createListItem } from "../components/list.js";
import {
  createBadge,
  createCard,
  createElement,
  createLiveRegion,
  createMessage,
  createPageHeading,
  setChildren,
} from "../dom.js";
import { capitalizeText, formatDateTime, joinNonEmpty } from "../format.js";

const ROLE_LABELS = {
  reviewer: "Reviewer: incidents and clips",
  uploader: "Uploader: their own clips",
  admin: "Admin: everything",
};

export function renderKeysPage(page) {
  const statusLine = createStatusLine();
  const secretRegion = createLiveRegion();
  const keyList = createList(page, "keys", {
    getEmptyText: () =>
      "No named keys yet. Give each person their own key, so that the logs identify them.",
    renderItem: (key) =>
      createListItem(
        key.name,
        null,
        joinNonEmpty(capitalizeText(key.role), formatDateTime(key.created_at)),
        key.revoked_at ? createBadge("Revoked") : createRevokeButton(key),
      ),
  });

  function createRevokeButton(key) {
    const revokeKey = () => deleteResource(`keys/${key.id}`).then(keyList.refreshItems);
    return createActionButton("Revoke", statusLine, revokeKey, {
      class: "danger",
      "data-key": key.id,
      confirmation: `Revoke the key of ${key.name}? They are signed out immediately.`,
    });
  }

  async function createKey({ name, role }, formElement) {
    const newKey = await postResource("keys", { name: name.trim(), role });
    const secret = createElement("code", {}, newKey.key);
    setChildren(
      secretRegion,
      createMessage([`The key of ${newKey.name} is shown only once: `, secret], "success"),
    );
    formElement.reset();
    keyList.reloadFirstPage();
  }

  const keyForm = createForm(
    createKey,
    createFieldGrid(
      createField("Name", createInput("name", { required: true, maxlength: 200 })),
      createField("Role", createSelect("role", ROLE_LABELS)),
    ),
    createSubmitButton("Make key"),
  );
  return [
    createPageHeading("Keys"),
    createCard("New key", keyForm, secretRegion),
    statusLine,
    keyList,
  ];
}
