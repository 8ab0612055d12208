// Returns what is wrong with the page. The admin's own header and sidebar are not ours to judge.
() => {
  const root = document.querySelector("#content") ?? document.body;
  const faults = new Set();
  const note = (fault, element) =>
    faults.add(`${fault}: <${element.localName}> ${(element.innerText || element.name || "").slice(0, 40)}`);
  const isShown = (element) =>
    element.checkVisibility({ visibilityProperty: true }) &&
    !element.closest(".visually-hidden, [aria-hidden=true], :disabled");

  const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const paint = (colour, opacity = 1) => {
    Object.assign(canvas, { fillStyle: colour, globalAlpha: opacity });
    canvas.fillRect(0, 0, 1, 1);
  };
  // As WCAG 2 defines it.
  const luminance = () => {
    const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
      .map((byte) => byte / 255)
      .map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4));
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  };
  const probe = document.body.appendChild(document.createElement("div"));
  probe.style.color = "Canvas";
  const paper = getComputedStyle(probe).color;
  probe.remove();
  const contrast = (element) => {
    const layers = [];
    for (let each = element; each; each = each.parentElement) layers.unshift(getComputedStyle(each));
    let opacity = 1;
    paint(paper);
    for (const layer of layers) {
      opacity *= layer.opacity;
      if (layer.backgroundColor !== "rgba(0, 0, 0, 0)") paint(layer.backgroundColor, opacity);
    }
    const behind = luminance();
    paint(layers.at(-1).color, opacity);
    const text = luminance();
    return (Math.max(text, behind) + 0.05) / (Math.min(text, behind) + 0.05);
  };

  document.head.appendChild(document.createElement("style")).append("* { transition: none !important }");
  for (const details of root.querySelectorAll("details")) details.open = true;
  document.activeElement.blur();

  for (const box of [document.documentElement, document.querySelector("#content-start")]) {
    if (box?.scrollWidth > box?.clientWidth) faults.add("The page scrolls sideways");
  }

  const texts = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  for (let text; (text = texts.nextNode()); ) {
    const element = text.parentElement;
    if (!text.data.trim() || !isShown(element)) continue;
    const ratio = contrast(element);
    if (ratio < 4.5) note(`Contrast of ${ratio.toFixed(1)}`, element);
    for (const word of text.data.matchAll(/(?<!\S)[a-z]{2,14}(?=[.,:]?(\s|$))/gi)) {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      if (range.getClientRects().length > 1) note(`"${word[0]}" is broken`, element);
    }
  }

  const look = (element) => {
    const style = getComputedStyle(element);
    const outline = style.outlineStyle === "none" ? "" : style.outline;
    return [outline, style.boxShadow, style.textDecorationLine].join();
  };
  const controls = root.querySelectorAll("a, button, input, select, textarea, summary, [onclick], [role=button]");
  for (const control of [...controls].filter(isShown)) {
    const before = look(control);
    control.focus({ preventScroll: true });
    if (control.tabIndex < 0 || document.activeElement !== control) note("Out of the keyboard's reach", control);
    else if (look(control) === before) note("Shows no focus", control);
  }
  document.activeElement.blur();
  return [...faults];
}
