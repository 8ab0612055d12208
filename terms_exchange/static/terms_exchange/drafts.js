// Puts back what was typed into a form that was sent after the session had ended. The draft stays
// in this tab, until the app's next page. Nothing is sent until the editor presses the button again.
"use strict";
{
  const KEY = "terms-exchange-draft";
  const NEVER_KEPT = ["button", "submit", "file", "password"];

  const fieldsOf = (form) => [...form.querySelectorAll("input[name], select[name], textarea[name]")]
    .filter((field) => !NEVER_KEPT.includes(field.type) && field.name !== "csrfmiddlewaretoken");
  const isChoice = (field) => field.type === "checkbox" || field.type === "radio";
  // Forms with nothing to type are left out, and so are lists, whose rows may have changed.
  const typedForms = () => [...document.querySelectorAll("#content form[method=post]")]
    .filter((form) => form.getAttribute("id") !== "changelist-form")
    .filter((form) => fieldsOf(form).some((field) => field.type !== "hidden"));
  const page = () => location.pathname + location.search;

  document.addEventListener("submit", ({ target: form }) => {
    const index = typedForms().indexOf(form);
    if (index < 0) return;
    // Hidden fields too: they say what the editor saw, by which a colleague's change is noticed.
    const values = fieldsOf(form)
      .filter((field) => field.checked || !isChoice(field))
      .map((field) => [field.name, field.value]);
    sessionStorage.setItem(KEY, JSON.stringify({ page: page(), index, values }));
  });

  window.addEventListener("load", () => {
    const draft = JSON.parse(sessionStorage.getItem(KEY));
    sessionStorage.removeItem(KEY);
    if (draft?.page !== page() || !document.querySelector(".messagelist .terms-unsent")) return;
    const form = typedForms()[draft.index];
    const values = new URLSearchParams(draft.values);
    for (const field of form ? fieldsOf(form) : []) {
      if (isChoice(field)) field.checked = values.getAll(field.name).includes(field.value);
      else if (values.has(field.name)) field.value = values.get(field.name);
    }
    form?.dispatchEvent(new Event("input"));
  });
}
