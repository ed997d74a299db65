// Only a page behind a password has a user.
element.querySelector("a").hidden = window.gradio_config?.username == null;
