// The notes server on the Go SDK. notes-tools.mjs describes the tools.
package main

import (
	"context"
	"encoding/json"
	"log"
	"net/http"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type titled struct {
	Title string `json:"title"`
}

type note struct {
	Title    string   `json:"title"`
	Priority int      `json:"priority"`
	Tags     []string `json:"tags"`
	Pinned   bool     `json:"pinned"`
}

func record(effect any) {
	file, err := os.OpenFile(os.Getenv("NOTES_FILE"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	if err := json.NewEncoder(file).Encode(effect); err != nil {
		log.Fatal(err)
	}
}

func addNote(_ context.Context, _ *mcp.CallToolRequest, in note) (*mcp.CallToolResult, any, error) {
	record(in)
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "Saved"}}}, nil, nil
}

func archiveNote(_ context.Context, _ *mcp.CallToolRequest, in titled) (*mcp.CallToolResult, any, error) {
	record(in)
	return nil, map[string]any{"id": "none"}, nil
}

func publishNote(_ context.Context, _ *mcp.CallToolRequest, in titled) (*mcp.CallToolResult, any, error) {
	record(in)
	var page struct {
		URL string `json:"url"`
	}
	return nil, nil, json.Unmarshal([]byte(`{"url": 7}`), &page)
}

func main() {
	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1.0.0"}, nil)
	numericID := json.RawMessage(`{"type": "object", "properties": {"id": {"type": "number"}}}`)
	mcp.AddTool(server, &mcp.Tool{Name: "add_note"}, addNote)
	mcp.AddTool(server, &mcp.Tool{Name: "archive_note", OutputSchema: numericID}, archiveNote)
	mcp.AddTool(server, &mcp.Tool{Name: "publish_note"}, publishNote)
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), handler))
}
