// Asks before a link, such as History or Delete, drops what was typed into a change form.
"use strict";
document.addEventListener("DOMContentLoaded", () => {
  const form = document.querySelector(".change-form #content-main > form");
  if (!form) return;
  // A form that came back with errors holds changes that were not saved.
  let isUnsaved = form.querySelector(".errornote") !== null;
  form.addEventListener("input", () => { isUnsaved = true; });
  form.addEventListener("submit", () => { isUnsaved = false; });
  window.addEventListener("beforeunload", (event) => {
    if (isUnsaved) event.preventDefault();
  });
});
