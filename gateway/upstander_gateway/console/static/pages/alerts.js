// The page /alerts: notification channels and webhooks.

import { getResource, postResource } from "../api.js";
import {
  createActionButton,
  createCheckbox,
  createField,
  createFieldGrid,
  createFieldset,
  createForm,
  createInput,
  createStatusLine,
  createSubmitButton,
} from "../components/controls.js";
import { createDeliveryLog } from "../components/delivery_log.js";
import { createList, createListItem } from "../components/list.js";
import {
  createCard,
  createCollapsibleCard,
  createElement,
  createLiveRegion,
  createMessage,
  createMutedText,
  createPageHeading,
  createPlaceholder,
  createRow,
  setChildren,
} from "../dom.js";
import { formatCount, joinNonEmpty } from "../format.js";

const EVENT_TYPES = [
  "incident.opened",
  "incident.closed",
  "camera.offline",
  "camera.online",
  "coverage.degraded",
  "coverage.restored",
  "violence.detected",
  "analysis.completed",
  "analysis.failed",
];

export async function renderAlertsPage(page) {
  const channels = (await getResource("channels")).items;
  const webhookList = createList(page, "webhooks", {
    getEmptyText: () => "No webhooks.",
    renderItem: ({ id, url, events }) =>
      createListItem(
        url,
        `/alerts/${id}`,
        events.length === EVENT_TYPES.length ? "All events" : events.join(", "),
      ),
  });
  const secretRegion = createLiveRegion();

  async function addWebhook({ url }, formElement, formData) {
    const webhook = await postResource("webhooks", { url, events: formData.getAll("events") });
    const secret = createElement("code", {}, webhook.secret);
    setChildren(
      secretRegion,
      createMessage(["The webhook's signing secret is shown only once: ", secret], "success"),
    );
    formElement.reset();
    webhookList.reloadFirstPage();
  }

  const eventCheckboxes = EVENT_TYPES.map((value) =>
    createCheckbox(value, { name: "events", value, checked: true }),
  );
  const webhookForm = createForm(
    addWebhook,
    createField("Address", createInput("url", { type: "url", required: true })),
    createFieldset("Events", createFieldGrid(eventCheckboxes)),
    createSubmitButton("Add webhook"),
  );

  return [
    createPageHeading("Alerts"),
    createElement("h2", {}, "Messages to people"),
    channels.length
      ? channels.map((channel) => createChannelCard(page, channel))
      : createPlaceholder(
          "There are no channels, so nobody gets an SMS, e-mail or chat message. Define channels in the server's settings.",
        ),
    createElement("h2", {}, "Webhooks"),
    webhookList,
    createCollapsibleCard("Add a webhook", webhookForm),
    secretRegion,
  ];
}

function createChannelCard(page, channel) {
  const path = `channels/${encodeURIComponent(channel.name)}`;
  const statusLine = createStatusLine();
  const deliveryLog = createDeliveryLog(page, path);

  async function sendTestMessage() {
    await postResource(`${path}/test`);
    await deliveryLog.refreshItems();
    return "The message is queued. The delivery log shows the result.";
  }

  return createCard(
    channel.name,
    createMutedText(formatChannelRules(channel)),
    createRow(createActionButton("Send a test message", statusLine, sendTestMessage)),
    statusLine,
    createElement("details", {}, createElement("summary", {}, "Delivery log"), deliveryLog),
  );
}

function formatChannelRules(channel) {
  const hours = channel.hours?.map(
    ({ days, start, end }) => `${days.join(" ")} ${start} to ${end}`,
  );
  return joinNonEmpty(
    formatCount(channel.recipients, "recipient"),
    channel.groups?.join(", "),
    hours?.join("; "),
    channel.escalate_to &&
      `escalates to ${channel.escalate_to} if nobody acknowledges within ${channel.escalate_after_s} s`,
  );
}
