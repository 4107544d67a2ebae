import { service, signIn } from "../api.js";
import { make, section } from "../dom.js";

export async function signInForm(visit) {
  visit.title("Sign in");
  const field = make("input", { type: "password", autocomplete: "current-password", required: true, size: 44, ariaLabel: "Token" });
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(field.value);
  };
  return section("Sign in", make("form", { onsubmit },
    service.refusedToken && make("p.bad", { role: "alert" }, "That token is not this service's."),
    make("p.faint", "The token is in the file service/token of the project folder. This browser keeps it until you sign out."),
    make("div.row", field, make("button", "Sign in"))));
}
