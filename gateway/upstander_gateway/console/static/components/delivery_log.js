// The list of deliveries to a webhook or a channel.

import { createBadge } from "../dom.js";
import { capitalizeText, formatCount, formatDateTime, joinNonEmpty } from "../format.js";
import { createList, createListItem } from "./list.js";

const SEVERITIES_BY_STATUS = { delivered: "success", pending: "warning", failed: "critical" };

/** List the deliveries of the receiver at `path`. `renderAction` may add a button to each. */
export const createDeliveryLog = (page, path, renderAction) =>
  createList(page, `${path}/deliveries`, {
    getEmptyText: () => "Nothing has been sent yet.",
    renderItem: (delivery) =>
      createListItem(
        delivery.type,
        delivery.incident_id && `/incidents/${delivery.incident_id}`,
        joinNonEmpty(
          formatDateTime(delivery.created_at),
          delivery.last_outcome,
          formatCount(delivery.attempts, "attempt"),
        ),
        createBadge(capitalizeText(delivery.status), SEVERITIES_BY_STATUS[delivery.status]),
        renderAction?.(delivery),
      ),
  });
