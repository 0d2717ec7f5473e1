# SPDX-License-Identifier: MIT
[range(12000) | {id: ., host: "host-\(. * 7919 % 97)", tags: [range(. % 5) | "tag\(.)"]}]
| tojson | fromjson
| group_by(.host)
| map({host: .[0].host, count: length, tags: (map(.tags[]) | unique)})
| length
