// The style sheet shows the settings while this button is expanded.
const button = element.querySelector("button");
button.addEventListener("click", () => {
  const opening = button.ariaExpanded !== "true";
  button.ariaExpanded = opening;
  if (opening) document.querySelector("#settings").scrollIntoView({ block: "nearest" });
});
