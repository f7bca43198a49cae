// A track runs one piece of work at a time: new work cancels the old, whose answer would be about something else.
import { byId } from "./form.js";

/** The track is a function of the work. With none, it only cancels. */
export function track(showBusy) {
  let running = new AbortController();
  return async (steps = () => {}) => {
    running.abort();
    const { signal } = (running = new AbortController());
    showBusy(true);
    try {
      await steps({ key: byId("key").value.trim(), signal });
    } catch (error) {
      if (!signal.aborted) throw error;
    } finally {
      if (!signal.aborted) showBusy(false);
    }
  };
}
