// This net/http server exposes the calculate function that is concatenated after it.
package main

import (
	"encoding/json"
	"log"
	"net/http"
)

func main() {
	http.HandleFunc("POST /calculator", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Expression string }
		if json.NewDecoder(r.Body).Decode(&body) == nil {
			if result, err := calculate(body.Expression); err == nil {
				w.Header().Set("Content-Type", "application/json")
				json.NewEncoder(w).Encode(map[string]string{"result": result})
				return
			}
		}
		http.Error(w, "Invalid input", 400)
	})
	log.Fatal(http.ListenAndServe("0.0.0.0:5000", nil))
}
