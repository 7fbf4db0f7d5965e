// The dialog behind every button that changes state.

const dialog = document.getElementById("action");
const form = dialog.querySelector("form");
const [title, subject, error, submit, cancel] = ["title", "subject", "error", "submit", "cancel"].map((part) =>
  document.getElementById(`action-${part}`),
);
let request;

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (!button) return;
  // Copied now, since the page changes under the dialog.
  request = { ...button.dataset, fields: button.dataset.fields.split(" ") };
  form.reset();
  for (const name of ["cause", "seconds"]) {
    const field = form.elements[name];
    field.disabled = field.closest("label").hidden = !request.fields.includes(name);
  }
  // The token is remembered until the tab closes. The name is not: the next person may be someone else.
  if (form.elements.token.required) form.elements.token.value = sessionStorage.getItem("token") ?? "";
  title.textContent = submit.textContent = button.textContent;
  subject.textContent = request.subject;
  error.textContent = "";
  dialog.showModal();
});

cancel.addEventListener("click", () => dialog.close());

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const body = JSON.parse(request.body);
  for (const name of request.fields) body[name] = form.elements[name].value;
  const token = form.elements.token.value;
  submit.disabled = true;
  try {
    const response = await fetch(`/api/${request.action}`, {
      method: "POST",
      headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(30000),
    });
    if (response.ok) {
      sessionStorage.setItem("token", token);
      dialog.close();
    } else {
      error.textContent = `Not done: ${(await response.json()).detail}`;
    }
  } catch {
    error.textContent = "The station did not answer. See whether it was done before you try again.";
  } finally {
    submit.disabled = false;
  }
});
