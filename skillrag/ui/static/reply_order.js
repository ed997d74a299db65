// Its value is the number of the reply last applied: see `ReplyOrder` in bridge.py.
let highest = props.value;
watch("value", () => {
  if (props.value < highest) send({ action: "redraw" });
  else highest = props.value;
});
