--  SPDX-License-Identifier: MIT
with System;
with System.Machine_Code; use System.Machine_Code;

package body Contestants is
   Rounds : constant := 16;  --  As in contestants.h.
   Failure : exception;

   procedure Consume (Pointer : System.Address)
     with Import, Convention => C, External_Name => "bench_consume";

   procedure Descend (Depth : Integer) with No_Inline is
   begin
      if Depth > 1 then
         Descend (Depth - 1);
      elsif Depth /= 0 then
         raise Failure with "the input is not as expected";
      end if;
      Asm ("", Volatile => True);
   end Descend;

   procedure Raise_Through (Depth : Integer) is
   begin
      for Round in 1 .. Rounds loop
         begin
            Descend (Depth);
         exception
            when Failure => null;
         end;
      end loop;
   end Raise_Through;

   procedure Descend_Cleaning (Depth : Integer) with No_Inline is
   begin
      if Depth > 1 then
         Descend_Cleaning (Depth - 1);
      elsif Depth /= 0 then
         raise Failure with "the input is not as expected";
      end if;
   exception
      when others =>
         Consume (System.Null_Address);
         raise;
   end Descend_Cleaning;

   procedure Clean_Through (Depth : Integer) is
   begin
      for Round in 1 .. Rounds loop
         begin
            Descend_Cleaning (Depth);
         exception
            when Failure => null;
         end;
      end loop;
   end Clean_Through;

   procedure Try_Alone (Unused : Integer) is
   begin
      for Round in 1 .. Rounds loop
         begin
            Consume (System.Null_Address);
         exception
            when Failure => null;
         end;
      end loop;
   end Try_Alone;

   function Make_String (Bytes : Integer) return String with No_Inline is
   begin
      return Result : String (1 .. Bytes) do
         Result (1) := 'x';
      end return;
   end Make_String;

   procedure Take_Result (Bytes : Integer) is
   begin
      for Round in 1 .. Rounds loop
         declare
            Result : String renames Make_String (Bytes);
         begin
            Asm ("", Inputs => System.Address'Asm_Input ("r", Result'Address),
                 Volatile => True);
         end;
      end loop;
   end Take_Result;
end Contestants;
