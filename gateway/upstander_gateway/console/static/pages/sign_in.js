// The sign-in form, which replaces any page while there is no session.

import { postResource } from "../api.js";
import {
  createField,
  createForm,
  createInput,
  createSubmitButton,
} from "../components/controls.js";
import { createElement, createPageHeading } from "../dom.js";

export function renderSignInPage(onSignedIn) {
  const keyInput = createInput("key", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
  });
  const signInForm = createForm(
    ({ key }) => postResource("session", { key }).then(onSignedIn),
    createField(
      "Key",
      keyInput,
      "Your administrator gives you a key. On a shared computer, sign out afterwards.",
    ),
    createSubmitButton("Sign in"),
  );
  return createElement(
    "section",
    { class: "card narrow" },
    createPageHeading("Sign in"),
    signInForm,
  );
}
