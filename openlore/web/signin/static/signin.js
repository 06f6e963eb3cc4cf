// Registering and using passkeys, and guarding the submission of forms.
"use strict";

(() => {
  const RESEND_AFTER_MS = 5000;

  const toBytes = (text) =>
    Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
  const toText = (buffer) =>
    btoa(String.fromCharCode(...new Uint8Array(buffer)))
      .replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

  async function post(url, query, body) {
    const response = await fetch(`${url}?${new URLSearchParams(query)}`, { method: "POST", body });
    const answer = await response.json().catch(() => ({}));
    if (!response.ok) throw new Error(answer.error ?? `The server answered ${response.status}.`);
    return answer;
  }

  async function askDevice(publicKey) {
    publicKey.challenge = toBytes(publicKey.challenge);
    for (const each of [publicKey.user, ...(publicKey.excludeCredentials ?? [])]) {
      if (each) each.id = toBytes(each.id);
    }
    const credential = await navigator.credentials[publicKey.user ? "create" : "get"]({ publicKey });
    const response = {};
    for (const name of ["clientDataJSON", "attestationObject", "authenticatorData", "signature"]) {
      if (credential.response[name]) response[name] = toText(credential.response[name]);
    }
    return { id: credential.id, rawId: credential.id, type: credential.type, response };
  }

  const EXPLANATIONS = {
    NotAllowedError: "No passkey was used: the prompt was cancelled, or timed out.",
    InvalidStateError: "This device already has a passkey for this account.",
  };

  function preparePasskeyForm(form) {
    const { step, target, origins } = form.dataset;
    const [button, alert] = ["button", "[role=alert]"].map((each) => form.querySelector(each));
    const works = origins.split(" ").includes(location.origin);
    form.querySelector(".controls").hidden = !works;
    form.querySelector(".elsewhere").hidden = works;
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      const fields = new URLSearchParams(new FormData(form));
      alert.hidden = button.disabled = true;
      try {
        if (!window.PublicKeyCredential) throw new Error("This browser has no passkeys.");
        const { publicKey } = await post(`${step}/begin`, { label: fields.get("label") ?? "" }, fields);
        const answer = JSON.stringify(await askDevice(publicKey));
        const { redirect } = await post(`${step}/finish`, { redirect: target }, answer);
        location.assign(redirect);
      } catch (error) {
        alert.textContent = EXPLANATIONS[error.name] ?? error.message;
        alert.hidden = button.disabled = false;
      }
    });
  }

  // Ask first where a form says so, and ignore a second press while the first is on its way.
  function guardSubmit(event) {
    const form = event.target;
    if (event.defaultPrevented || form.method !== "post") return;
    if (form.dataset.sent || (form.dataset.confirm && !confirm(form.dataset.confirm))) {
      event.preventDefault();
      return;
    }
    form.dataset.sent = "yes";
    setTimeout(() => delete form.dataset.sent, RESEND_AFTER_MS);
  }

  document.querySelectorAll(".passkey-form").forEach(preparePasskeyForm);
  addEventListener("submit", guardSubmit);
})();
