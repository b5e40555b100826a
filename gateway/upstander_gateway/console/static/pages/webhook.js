// The page /alerts/ID: one webhook and its delivery log.

import { getResource, postResource } from "../api.js";
import {
  createActionButton,
  createDeleteButton,
  createStatusLine,
} from "../components/controls.js";
import { createDeliveryLog } from "../components/delivery_log.js";
import { createElement, createHint, createPageHeading } from "../dom.js";

export async function renderWebhookPage(page) {
  const path = `webhooks/${page.id}`;
  const statusLine = createStatusLine();
  const webhook = await getResource(path);

  function createSendButton(label, subpath, attributes) {
    const sendDelivery = () => postResource(`${path}/${subpath}`).then(deliveryLog.refreshItems);
    return createActionButton(label, statusLine, sendDelivery, attributes);
  }

  const deliveryLog = createDeliveryLog(page, path, ({ id }) =>
    createSendButton("Send again", `deliveries/${id}/redeliver`, { "data-key": id }),
  );
  const deleteButton = createDeleteButton("Delete", statusLine, {
    path,
    redirectPath: "/alerts",
    confirmation: "Delete this webhook, its delivery log and its pending deliveries?",
  });
  return [
    createPageHeading("Webhook", createSendButton("Send a test", "test"), deleteButton),
    createElement("p", {}, webhook.url, createHint(webhook.events.join(", "))),
    statusLine,
    createElement("h2", {}, "Delivery log"),
    deliveryLog,
  ];
}
