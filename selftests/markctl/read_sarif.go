// SPDX-License-Identifier: GPL-2.0-only

// Copies a SARIF log through go-sarif's types, which are made from the schema.
// A key that the schema lacks, or a value of another type, is an error.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/haya14busa/go-sarif/sarif"
)

func main() {
	var report sarif.Sarif

	decoder := json.NewDecoder(os.Stdin)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&report); err != nil {
		log.Fatal(err)
	}
	if err := json.NewEncoder(os.Stdout).Encode(report); err != nil {
		log.Fatal(err)
	}
}
