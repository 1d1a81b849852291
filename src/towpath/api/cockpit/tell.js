// What becomes of a person's words to a ticket, said before they are sent.

const ONCE_CLOSED = {
  landed: "It has landed, so your words become a follow-up ticket, which carries this one's text and diff.",
  reverted: "It was reverted, so your words become a new ticket, which carries this one's text and diff.",
  answered: "This opens the ticket again, and its builder gets your words.",
  cancelled: "This opens the ticket again, and its builder gets your words.",
};

export function whatTellDoes({ state, question, attempt, patch, stage }) {
  if (state in ONCE_CLOSED) return ONCE_CLOSED[state];
  if (["takeover", "trespass"].includes(question)) return "Its builder will hear of it, but the ticket still waits.";
  if (attempt?.endsWith("-write")) {
    return "Its agent is interrupted now and goes on with your words. It keeps its draft and spends no try.";
  }
  if (patch) {
    const late = stage === "merge" && !question ? " If it is already landing, they become a follow-up ticket." : "";
    return `The work goes back to its builder with your words.${late}`;
  }
  return question ? "Its builder starts again with your words." : "Your words are added to the ticket's text.";
}
